"""A program that decodes one lossless or 12-bit JPEG frame from standard input to standard output."""

import sys

import gdcm


def decode(frame: bytes, syntax: str, photometric: str, columns: int, rows: int, *layout: int) -> bytes:
    samples, allocated, stored = layout
    fragment = gdcm.Fragment()
    fragment.SetByteStringValue(frame)
    fragments = gdcm.SequenceOfFragments.New()
    fragments.AddFragment(fragment)
    element = gdcm.DataElement(gdcm.Tag(0x7FE0, 0x0010))
    element.SetValue(fragments.__ref__())

    image = gdcm.Image()
    image.SetNumberOfDimensions(2)
    image.SetDimensions((columns, rows, 1))
    image.SetDataElement(element)
    image.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(syntax)))
    image.SetPixelFormat(gdcm.PixelFormat(samples, allocated, stored, stored - 1, 0))
    kind = gdcm.PhotometricInterpretation.GetPIType(photometric if samples > 1 else "MONOCHROME2")
    image.SetPhotometricInterpretation(gdcm.PhotometricInterpretation(kind))
    pixels: str = image.GetBuffer()
    return pixels.encode("utf-8", "surrogateescape")


if __name__ == "__main__":
    sys.stdout.buffer.write(decode(sys.stdin.buffer.read(), sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])))

"""For a peer that takes a result's class but not its compression."""

from pydicom import Dataset
from pydicom.pixels import get_decoder
from pydicom.uid import ExplicitVRLittleEndian

from dicomnode.reports.seg_frames import pack_frames, trimmed


def decompress(result: Dataset) -> None:
    """In place, to explicit VR little endian, with the same UID. pydicom's own leaves one-bit frames unpacked."""
    syntax = result.file_meta.TransferSyntaxUID
    if syntax.is_compressed and result.BitsAllocated == 1:
        frames = (frame for frame, _ in get_decoder(syntax).iter_array(result, decoding_plugin="pylibjpeg"))
        result.add_new("PixelData", "OB", pack_frames(list(map(trimmed, frames)), (result.Columns, result.Rows)))
    elif syntax.is_compressed:
        result.decompress(generate_instance_uid=False)
    result.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian

"""The DICOM network protocol, through pynetdicom."""

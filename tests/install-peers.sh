#!/bin/sh
# Installs the real peers and validators that the tests use, where apt can be run without a password.
# It never fails: a test that lacks its tool says so itself.
packages="orthanc orthanc-dicomweb orthanc-gdcm dcmtk dicom3tools pixelmed-apps poppler-utils chromium openssl systemd git"

missing=
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

[ "$(id -u)" = 0 ] && sudo= || sudo="sudo -n"
if command -v apt-get >/dev/null; then
    apt="$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120"
    # One unreachable source fails the update, though Debian's own lists may have come.
    $apt update
    $apt install -y --no-install-recommends $missing && installed=yes
    # Debian starts a new Orthanc as a service on every interface. The tests start their own.
    case "$missing " in *" orthanc "*)
        { $sudo systemctl disable --now orthanc || $sudo service orthanc stop; } >/dev/null 2>&1
    esac
fi
[ -n "${installed:-}" ] || echo "Some tests will skip. For them: sudo apt-get install$missing"

# A trial site on one machine: Orthanc, its OHIF viewer and the node.
#   ORTHANC_PASSWORD=... docker compose -f deploy/compose.yaml up --build
# Open http://127.0.0.1:8042, sign in as "dental", upload an image and open its study in OHIF.

services:
  dicomnode:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    volumes:
      - ./compose.toml:/etc/dicomnode/dicomnode.toml:ro
      - dicomnode:/var/lib/dicomnode
    networks: [dicom]
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 6g
    stop_grace_period: 60s
    restart: unless-stopped

  orthanc:
    image: orthancteam/orthanc:24.10.3
    environment:
      DICOM_WEB_PLUGIN_ENABLED: "true"
      OHIF_PLUGIN_ENABLED: "true"
      ORTHANC_JSON: |
        {
          "DicomAet": "PACS",
          "DicomModalities": {"DENTAL_AI": ["DENTAL_AI", "dicomnode", 11112]},
          "LuaScripts": ["/etc/forward.lua"],
          "OHIF": {"DataSource": "dicom-web"},
          "AuthenticationEnabled": true,
          "RegisteredUsers": {"dental": "${ORTHANC_PASSWORD:?Set ORTHANC_PASSWORD}"}
        }
    volumes:
      - ./forward.lua:/etc/forward.lua:ro
      - orthanc:/var/lib/orthanc/db
    networks: [dicom, default]
    ports:
      - "127.0.0.1:8042:8042"
      - "127.0.0.1:4242:4242"
    restart: unless-stopped

networks:
  dicom:
    internal: true  # The node has no way out.

volumes:
  dicomnode:
  orthanc:

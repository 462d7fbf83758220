# From the repository's root: docker build -f deploy/Dockerfile -t dicomnode .
# TORCH_INDEX_URL can name PyTorch's index of CPU-only builds, which makes the image several GB smaller.

FROM python:3.11-slim-bookworm AS build
ARG TORCH_INDEX_URL=
WORKDIR /source
COPY constraints.txt ./
RUN python -m venv /opt/dicomnode \
    && /opt/dicomnode/bin/pip install --no-cache-dir --constraint constraints.txt \
        ${TORCH_INDEX_URL:+--extra-index-url "$TORCH_INDEX_URL"} torch
COPY . .
RUN /opt/dicomnode/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
RUN useradd --system --uid 10001 dicomnode && install -d -o dicomnode -m 700 /var/lib/dicomnode
COPY --from=build /opt/dicomnode /opt/dicomnode
ENV PATH=/opt/dicomnode/bin:$PATH DICOMNODE_CONFIG=/etc/dicomnode/dicomnode.toml
USER 10001
VOLUME /var/lib/dicomnode
EXPOSE 11112
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:11180/readyz', timeout=5)"]
ENTRYPOINT ["dicomnode"]
CMD ["serve"]

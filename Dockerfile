FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/execmap \
 && /opt/execmap/bin/pip wheel --no-cache-dir --no-deps --wheel-dir dist . \
 && /opt/execmap/bin/pip install --no-cache-dir --constraint constraints.txt dist/execmap-*.whl

FROM python:3.11-slim
# Sources are fetched with it.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner and mode from this folder.
RUN useradd --uid 10001 --create-home execmap \
 && install --directory --owner execmap --group execmap --mode 700 /data
COPY --from=build /opt/execmap /opt/execmap
ENV PATH=/opt/execmap/bin:$PATH EXECMAP_DATA_DIR=/data PYTHONUNBUFFERED=1
USER execmap
WORKDIR /home/execmap
EXPOSE 8000
CMD ["execmap", "serve", "--host", "0.0.0.0", "--port", "8000"]

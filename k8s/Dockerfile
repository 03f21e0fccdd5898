# From the repository's root: docker build -f k8s/Dockerfile -t photoray:cpu .
# For GPUs add: --build-arg TORCH=cu130
FROM python:3.11.14-slim-bookworm
ARG TORCH=cpu

# On a GPU, torch.compile (PHOTORAY_COMPILE) builds its kernels' launchers as it runs.
RUN if [ "$TORCH" != cpu ]; then \
        apt-get update && apt-get install --yes --no-install-recommends g++ && rm -r /var/lib/apt/lists/*; \
    fi

# No virtual environment: KubeRay starts Ray in a login shell, which resets PATH.
RUN --mount=type=bind,target=/source,rw --mount=type=cache,target=/root/.cache \
    pip install uv==0.14.0 && \
    uv pip install --system --compile-bytecode --torch-backend "$TORCH" --constraints /source/constraints.txt /source

RUN --mount=type=cache,target=/root/.cache photoray fetch /opt/photoray/weights
# GKE mounts the GPU's driver in /usr/local/nvidia. Caches go to /tmp, since the pods' root is read-only.
# With its statistics off Ray still reports that, unless it has no address to report to.
ENV HF_HUB_CACHE=/opt/photoray/weights \
    HF_HUB_OFFLINE=1 \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PHOTORAY_CACHE=/tmp/photoray \
    TRITON_HOME=/tmp/photoray \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=none

RUN useradd --uid 1000 --create-home photoray
USER 1000
WORKDIR /home/photoray
# Without this file Ray asks the clouds' metadata addresses where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
CMD ["photoray", "--help"]

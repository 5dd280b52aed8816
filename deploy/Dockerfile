# From the repository's root: docker build --file deploy/Dockerfile --tag erisk-monitor:0.1.0.dev0 .
FROM python:3.11.16-slim-bookworm

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --uid 10001 --create-home monitor \
    && install --directory --owner monitor /var/cache/numba /opt/demo \
    && mkdir /models

ENV NUMBA_CACHE_DIR=/var/cache/numba PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/monitor

# Keep NUMBA_CACHE_DIR writable, or each start compiles the scoring loops again, as it does on another kind of CPU.
# Proves the install, compiles the scoring loops, and leaves an invented model and feed to try things with.
RUN monitor demo --keep /opt/demo

EXPOSE 8080 9464
ENTRYPOINT ["monitor"]
CMD ["serve"]

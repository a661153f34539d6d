# From the checkout: docker build -f deploy/Dockerfile -t linelens .
#   to train:  --target train
#   for Ray:   --build-arg EXTRAS="--extra ray"
#   for adapters: --build-arg EXTRAS="--extra opcua --extra sql"
#   for CUDA:  --build-arg EXTRAS="--extra gpu --no-install-package onnxruntime"

FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/linelens UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
ARG EXTRAS=""
COPY pyproject.toml uv.lock ./
# hadolint ignore=SC2086
RUN uv sync --frozen --no-dev --no-install-project $EXTRAS
COPY . .
# hadolint ignore=SC2086
RUN uv sync --frozen --no-dev --no-editable $EXTRAS

FROM build AS build-train
ARG EXTRAS=""
# hadolint ignore=SC2086
RUN uv sync --frozen --no-dev --no-editable --extra train $EXTRAS

FROM python:3.11-slim-bookworm AS base
# KubeRay starts Ray from a login shell, which would reset PATH but for the profile.
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/linelens linelens \
    && echo "PATH=/opt/linelens/bin:\$PATH" > /etc/profile.d/linelens.sh
ENV PATH=/opt/linelens/bin:$PATH LINELENS_HOME=/var/lib/linelens
USER 10001:10001
WORKDIR /etc/linelens
VOLUME /var/lib/linelens
ENTRYPOINT ["linelens"]

FROM base AS train
COPY --from=build-train /opt/linelens /opt/linelens
CMD ["train", "--help"]

FROM base AS engine
COPY --from=build /opt/linelens /opt/linelens
EXPOSE 8080
CMD ["run"]

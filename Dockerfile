FROM python:3.13-slim-trixie AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/docsluice UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
# Dependencies first, so that a change to the code keeps their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --extra s3 --no-install-project
COPY . .
RUN uv sync --locked --no-dev --extra s3 --no-editable

FROM python:3.13-slim-trixie
# Tesseract's names for the languages besides English, such as "kor jpn deu chi-sim".
ARG OCR_LANGUAGES="kor"
RUN apt-get update \
    && apt-get install -y --no-install-recommends tini tesseract-ocr \
        $(for language in $OCR_LANGUAGES; do echo "tesseract-ocr-$language"; done) \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/docsluice docsluice
COPY --from=build /opt/docsluice /opt/docsluice
ENV PATH=/opt/docsluice/bin:$PATH DOCSLUICE_DATA=/var/lib/docsluice
USER 10001:10001
WORKDIR /var/lib/docsluice
# tini reaps the processes that a killed reader leaves behind.
ENTRYPOINT ["tini", "--", "docsluice"]
CMD ["worker"]

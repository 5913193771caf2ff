# From the repository's root: docker build -f deploy/Dockerfile -t askrow .
FROM python:3.11-slim-bookworm AS build

# Name fewer for a smaller image, such as --build-arg EXTRAS=snowflake,charts
ARG EXTRAS=all

RUN python -m venv /opt/askrow
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY agent agent
COPY workers workers
COPY bot bot
# pip would only warn of a misspelled extra.
RUN for extra in $(echo "${EXTRAS}" | tr , ' '); do \
      grep -q "^${extra} = \[" pyproject.toml || { echo "Askrow has no extra ${extra}. See pyproject.toml."; exit 1; }; \
    done
# pip compiles the bytecode, which a read-only container could not keep and a worker is slow to start without.
RUN /opt/askrow/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"


FROM python:3.11-slim-bookworm

# For the labels of charts. Chinese, Japanese and Korean also need fonts-noto-cjk, which adds about 90 MB.
ARG FONTS=fonts-noto-core
# The two libraries are for SQL Server's driver.
RUN apt-get update && apt-get install --yes --no-install-recommends ${FONTS} libltdl7 libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/*

RUN useradd --uid 10001 --user-group --home-dir /var/lib/askrow --create-home --shell /usr/sbin/nologin askrow
COPY --from=build /opt/askrow /opt/askrow
ENV PATH="/opt/askrow/bin:${PATH}" \
    PYTHONUNBUFFERED=1 \
    HOME=/var/lib/askrow \
    ASKROW_HOME=/var/lib/askrow

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# askrow.toml is read from here.
WORKDIR /etc/askrow
EXPOSE 3000
ENTRYPOINT ["askrow"]
CMD ["--help"]

FROM debian:12.12-slim AS build
WORKDIR /source
COPY scripts/lib/packages.sh scripts/lib/
RUN bash -c 'source scripts/lib/packages.sh && need_packages "${build_packages[@]}" dpkg-dev file'
COPY . .
RUN cmake --preset default -DFRESHET_TESTS=OFF && cmake --build build --target package

FROM debian:12.12-slim
RUN --mount=from=build,source=/source/build,target=/build \
    apt-get update && apt-get install -y --no-install-recommends /build/freshet_*.deb ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --user-group freshet \
    && install -d -o freshet -g freshet -m 700 /var/lib/freshet
USER 10001
# It will not start without FRESHET_ADMIN_TOKEN or FRESHET_READ_TOKEN.
ENV FRESHET_LISTEN=0.0.0.0:8790 FRESHET_DATA_DIR=/var/lib/freshet
VOLUME /var/lib/freshet
EXPOSE 8790
ENTRYPOINT ["freshet"]
CMD ["serve"]

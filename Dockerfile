FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin weir

# All that the image holds: weir, the libraries that it links, and public CAs for JobManagers behind TLS.
RUN install -D target/release/weir rootfs/usr/local/bin/weir \
    && install -D -m 644 LICENSE rootfs/usr/share/doc/weir/LICENSE \
    && ldd target/release/weir > linked \
    && grep -o '/[^ ]*' linked > libraries \
    && xargs --arg-file libraries cp --parents --dereference --target-directory rootfs /etc/ssl/certs/ca-certificates.crt \
    && echo 'hosts: files dns' > rootfs/etc/nsswitch.conf

FROM scratch
COPY --from=build /src/rootfs/ /
# A number, so that the kubelet can verify runAsNonRoot. Any other user works too.
USER 65532:65532
EXPOSE 10250 8080
ENTRYPOINT ["/usr/local/bin/weir"]
CMD ["serve"]

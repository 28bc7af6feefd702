# prepare.sh fills rootfs from this machine, so that the example needs no registry.
FROM scratch
COPY rootfs/ /
COPY --chown=1000:1000 rootfs/tmp /var/lib/etcd
COPY entrypoint.sh /
USER etcd
VOLUME /var/lib/etcd
ENTRYPOINT ["/entrypoint.sh"]
CMD ["--pre-vote", "--logger=zap"]

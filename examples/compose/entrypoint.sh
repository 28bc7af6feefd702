#!/bin/sh
set -eu
if [ "${1:-}" = health ]; then
  exec etcdctl --endpoints=https://localhost:2379 --cacert=/certs/ca.pem --cert=/certs/client.pem --key=/certs/client-key.pem endpoint health
fi
exec etcd --name="$HOSTNAME" --data-dir=/var/lib/etcd/data \
  --listen-client-urls=https://0.0.0.0:2379 --advertise-client-urls="https://$HOSTNAME:2379" \
  --listen-peer-urls=https://0.0.0.0:2380 --initial-advertise-peer-urls="https://$HOSTNAME:2380" \
  --initial-cluster=etcd1.example=https://etcd1.example:2380,etcd2.example=https://etcd2.example:2380,etcd3.example=https://etcd3.example:2380 \
  --client-cert-auth --trusted-ca-file=/certs/ca.pem --cert-file=/certs/node.pem --key-file=/certs/node-key.pem \
  --peer-client-cert-auth --peer-trusted-ca-file=/certs/ca.pem --peer-cert-file=/certs/node.pem --peer-key-file=/certs/node-key.pem \
  "$@"

#!/bin/sh
# Makes what a team would already have: the files of an etcd image, and certificates.
# It needs etcd, etcdctl and openssl.
set -eu
cd "$(dirname "$0")"
mkdir -p rootfs/bin rootfs/etc rootfs/tmp certs
for program in sh etcd etcdctl; do
  path=$(command -v $program)
  cp -L "$path" rootfs/bin/
  for library in $(ldd "$path" | grep -o '/[^ ]*'); do
    cp -L --parents "$library" rootfs
  done
done
printf 'root:x:0:0::/:/bin/sh\netcd:x:1000:1000::/var/lib/etcd:/bin/sh\n' >rootfs/etc/passwd
echo 'hosts: files dns' >rootfs/etc/nsswitch.conf

cd certs
certificate() {
  name=$1
  shift
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "/CN=$name" \
    -keyout "$name-key.pem" -out "$name.pem" "$@" 2>/dev/null
}
certificate ca
certificate client -CA ca.pem -CAkey ca-key.pem
certificate node -CA ca.pem -CAkey ca-key.pem -addext subjectAltName=DNS:etcd1.example,DNS:etcd2.example,DNS:etcd3.example,DNS:localhost,IP:127.0.0.1
rm ca-key.pem
chmod 644 ./*.pem # The nodes' user is not you. These keys guard nothing.

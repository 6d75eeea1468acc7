#!/bin/sh
# boot.sh DISK NAME KEPT COMMAND...
# Makes a machine of new namespaces, and is its first process. All that it can write is in the
# folder DISK. KEPT lists, one a line, the folders of programs that it must see wherever they are.
set -eu
disk=$1 name=$2 kept=$3
shift 3

hostname "$name"
ip link set lo up
mkdir -p "$disk/tmp" "$disk/var/tmp" "$disk/run/home" "$disk/run/sshd" "$disk/etc"
chmod 1777 "$disk/tmp" "$disk/var/tmp"

# As Debian and Ubuntu have it, a machine's own name means loopback.
printf '127.0.0.1 localhost\n127.0.1.1 %s\n' "$name" > "$disk/etc/hosts"
printf '%s\n' 'root:*:0:0::/run/home:/bin/bash' 'sshd:*:74:74::/run/sshd:/bin/false' \
    'nobody:*:65534:65534::/:/bin/false' > "$disk/etc/passwd"
: > "$disk/etc/profile"
for file in hosts passwd profile; do
    mount --bind "$disk/etc/$file" "/etc/$file"
done

echo "$kept" | grep -E '^/(tmp|var/tmp|run)/' | while IFS= read -r folder; do
    mkdir -p "$disk$folder"
    mount --bind --read-only "$folder" "$disk$folder"
done
mount --types tmpfs shm /dev/shm
mount --rbind "$disk/run" /run
mount --rbind "$disk/var/tmp" /var/tmp
mount --rbind "$disk/tmp" /tmp
mount --options remount,bind,ro /

# Not by exec: the first process must reap orphans.
cd "$PWD"
HOME=/run/home "$@"
exit $?

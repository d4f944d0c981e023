# The first process in the namespaces that isolation.ts makes. It hides what a kubelet, containerd and runc would change
# of the machine, and then runs its arguments.
set -eu
[ $$ = 1 ] || { echo 'isolate.sh runs only in namespaces of its own' >&2; exit 1; }

mount --no-mtab -t tmpfs run /run
mount -t tmpfs log /var/log
# The overlay takes the new folders in /var/lib, and leaves a home folder that lies there in sight.
mkdir -p /run/isolate/upper /run/isolate/work /run/isolate/cgroup /run/tmp
mount -t overlay -o lowerdir=/var/lib,upperdir=/run/isolate/upper,workdir=/run/isolate/work lib /var/lib
for folder in /var/lib/kubelet /var/lib/cni; do
  mkdir -p $folder
  mount -t tmpfs state $folder
done
export TMPDIR=/run/tmp

# The kubelet writes these kernel settings unless it reads these values.
for folder in /proc/sys/vm /proc/sys/kernel; do
  mount --bind -o ro $folder $folder
done
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp /run/isolate/setting.XXXXXX)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

# Each line of CGROUPS has the mount point of a hierarchy and this run's cgroup in it. That cgroup takes the place of
# the hierarchy, so no other is in reach, and removing it removes those of all containers.
echo "$CGROUPS" | while read -r hierarchy cgroup; do
  mkdir "$cgroup"
  # Under cgroup v1, a new cpuset has no CPUs and no memory.
  if [ -f "$cgroup/cgroup.clone_children" ] && [ -f "$cgroup/cpuset.cpus" ]; then
    for file in cpuset.cpus cpuset.mems; do cat "$cgroup/../$file" >"$cgroup/$file"; done
  fi
  echo 1 >"$cgroup/cgroup.procs"
  mount --bind "$cgroup" /run/isolate/cgroup
  umount "$hierarchy"
  mount --move /run/isolate/cgroup "$hierarchy"
done

busybox hostname node
busybox ip link set lo up
# The machine's name servers are out of reach.
[ ! -e /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf

# The shell stays, since the first process must collect the orphans.
exec unshare --cgroup /bin/sh -ec '
  # Under cgroup v2, only a cgroup with no processes passes controllers on to its children.
  if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
    mkdir /sys/fs/cgroup/node
    echo 1 >/sys/fs/cgroup/node/cgroup.procs
  fi
  "$@"
  exit
' sh "$@"

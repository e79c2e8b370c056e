# shellcheck shell=bash
# Test hosts in namespaces of their own, for `lab` and `pbs-lab`. Each of those defines check, up,
# start_services and scheduler_variable, and then calls main.

self=$(readlink -f "$0")
# shellcheck source=tests/cluster/common.sh
source "${self%/*}/common.sh"
controllers=(cpuacct cpuset memory freezer devices)
mapfile -t nodes < <(seq -f n%g "${LAB_NODES:-2}")

check_hosts() {
  need_root
  need_programs ip unshare nsenter setpriv pgrep
  [[ -d /sys/fs/cgroup/cpuacct && -d /sys/fs/cgroup/memory ]] || fail "it needs a machine with cgroup v1 controllers"
  unshare --net --mount --pid --fork true || fail "it needs the right to make namespaces"
}

write_host_files() {
  local etc=$LAB_DIR/etc i
  [[ -e $etc ]] && fail "$LAB_DIR exists; run '${0##*/} down' first"
  mkdir -p "$etc" "$LAB_DIR/log"
  { cat /etc/passwd; user_lines passwd "$LAB_DIR/home"; } >"$etc/passwd"
  { cat /etc/group; user_lines group; } >"$etc/group"
  make_homes "$LAB_DIR/home"
  printf '%s\n' '127.0.0.1 localhost' '10.77.0.254 login' >"$etc/hosts"
  for i in "${!nodes[@]}"; do echo "10.77.0.$((i + 1)) ${nodes[i]}" >>"$etc/hosts"; done
}

start_host() { # HOST
  local controller own dir dirs=()
  for controller in "${controllers[@]}"; do
    # Nested below the caller's own cgroup, so that the caller's limits still hold.
    own=$(awk -F: -v c="$controller" '("," $2 ",") ~ ("," c ",") {print $3}' /proc/self/cgroup)
    dir=/sys/fs/cgroup/$controller${own%/}/${LAB_DIR##*/}-$1
    mkdir -p "$dir"
    dirs+=("$dir")
    echo "$dir" >>"$LAB_DIR/cgroups"
    if [[ $controller == cpuset ]]; then
      cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
      cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
    fi
  done
  (
    for dir in "${dirs[@]}"; do echo "$BASHPID" >"$dir/cgroup.procs"; done
    exec setsid unshare --net --uts --mount --ipc --cgroup --pid --fork --kill-child "$self" _init "$1"
  ) </dev/null >"$LAB_DIR/log/init-$1" 2>&1 &
  wait_for 30 test -e "$LAB_DIR/ready-$1"
  pgrep -P $! >"$LAB_DIR/pid-$1"
}

host_init() { # HOST; PID 1 of that host
  local controller
  echo "$1" >/proc/sys/kernel/hostname
  ip link set lo up
  mount -t proc proc /proc
  mount -t tmpfs -o mode=755 run /run
  mount -t overlay -o "ro,lowerdir=$LAB_DIR/etc:/etc" etc /etc
  mount -t tmpfs -o mode=755 cgroup /sys/fs/cgroup
  for controller in "${controllers[@]}"; do
    mkdir "/sys/fs/cgroup/$controller"
    mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
  done
  ln -s cpuacct /sys/fs/cgroup/cpu # distributions mount the two together
  start_services "$1"
  touch "$LAB_DIR/ready-$1"
  while :; do
    sleep 3600 &
    wait
  done
}

run() ( # USER HOST CMD...
  local user=$1 host=$2 home=$LAB_DIR/home/$1 dir
  shift 2
  [[ $user == root ]] && home=$LAB_DIR
  while read -r dir; do
    if [[ $dir == *-"$host" ]]; then echo "$BASHPID" >"$dir/cgroup.procs"; fi
  done <"$LAB_DIR/cgroups"
  exec nsenter -t "$(<"$LAB_DIR/pid-$host")" -n -u -m -i -C -p setpriv --reuid "$user" --regid "$user" --init-groups \
    env -i -C "$home" PATH="$lab_path" HOME="$home" USER="$user" LANG=C.UTF-8 TERM="${TERM:-dumb}" \
    "$(scheduler_variable "$host")" "$@"
)

start_hosts() {
  local i node
  start_host login
  run root login sh -c 'ip link add br0 type bridge; ip addr add 10.77.0.254/24 dev br0; ip link set br0 up'
  for i in "${!nodes[@]}"; do
    node=${nodes[i]}
    start_host "$node"
    nsenter -t "$(<"$LAB_DIR/pid-login")" -n \
      ip link add "to-$node" up master br0 type veth peer name eth0 netns "$(<"$LAB_DIR/pid-$node")"
    run root "$node" sh -c "ip addr add 10.77.0.$((i + 1))/24 dev eth0; ip link set eth0 up"
  done
}

down() {
  local file dir
  [[ -f $LAB_DIR/etc/passwd ]] || return 0
  # A frozen process cannot be killed.
  while read -r dir; do
    find "$dir" -name freezer.state -exec sh -c 'echo THAWED >"$1"' - {} \; 2>/dev/null || true
  done < <(grep -s /freezer/ "$LAB_DIR/cgroups")
  # Ending a host's PID 1 ends everything on that host. The check guards against a reused PID.
  for file in "$LAB_DIR"/pid-*; do
    if [[ -f $file ]] && grep -qsa _init "/proc/$(<"$file")/cmdline"; then kill -KILL "$(<"$file")"; fi
  done
  while read -r dir; do
    if [[ -d $dir ]]; then wait_for 60 find "$dir" -depth -type d -delete; fi
  done < <(cat "$LAB_DIR/cgroups" 2>/dev/null)
  rm -rf "$LAB_DIR"
}

main() {
  case ${1:-} in
    check) check ;;
    up) up ;;
    down) down ;;
    run) run "${@:2}" ;;
    _init) host_init "$2" ;;
    *) usage ;;
  esac
}

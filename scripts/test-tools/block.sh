# The block tools, and a kernel with device-mapper and DRBD for scripts/kernel-vm.sh, all from Debian.
packages=(
  btrfs-progs busybox-static cryptsetup-bin drbd-utils e2fsprogs kmod lvm2 mount qemu-system-x86
  thin-provisioning-tools util-linux xfsprogs
)
missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done

export KERNEL_VM_CACHE=$VOLGUARD_TEST_TOOLS/kernel-vm
if ((${#missing[@]} > 0)) || [[ ! -d $KERNEL_VM_CACHE/kernel ]]; then apt-get -qq update; fi
if ((${#missing[@]} > 0)); then
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --yes --no-install-recommends "${missing[@]}" >/dev/null
fi

# Nothing here runs drbdadm, but whoever does must not have it report usage to its makers.
config=/etc/drbd.d/global_common.conf
if grep -qs '^\s*usage-count yes;' "$config"; then sed -i 's/usage-count yes;/usage-count no;/' "$config"; fi

scripts/kernel-vm.sh --fetch

# The programs that drive our LINSTOR server: golinstor, python-linstor, linstor-csi and csi-sanity.

# Builds a Go program unless the installed one was built from the same module files.
build_go() {
  local module=interop/$1 package=$2 binary=$VOLGUARD_TEST_TOOLS/bin/$3 digest
  digest=$(cat "$module"/* | sha256sum)
  if [[ -x $binary && $(cat "$binary.digest" 2>/dev/null) == "$digest" ]]; then return; fi
  go -C "$module" build -gcflags=all='-N -l' -ldflags='-s -w' -o "$binary" "$package"
  echo "$digest" >"$binary.digest"
}

python_peer=$VOLGUARD_TEST_TOOLS/python-linstor
requirements=interop/python-linstor/requirements.txt
if ! cmp -s "$requirements" "$python_peer/requirements.txt"; then
  rm -rf "$python_peer"
  python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --target "$python_peer" --requirement "$requirements"
  cp "$requirements" "$python_peer/requirements.txt"
fi

build_go linstor-csi github.com/piraeusdatastore/linstor-csi/cmd/linstor-csi linstor-csi
build_go linstor-csi github.com/kubernetes-csi/csi-test/v5/cmd/csi-sanity linstor-csi-sanity
build_go linstor-csi . csi-call
build_go golinstor . golinstor-peer

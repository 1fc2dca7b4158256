# external-resizer, and a driver on the CSI specification's Go bindings.
bin=$VOLGUARD_TEST_TOOLS/bin
stamp=$VOLGUARD_TEST_TOOLS/csi.stamp
sources=$(cat interop/csi/go.mod interop/csi/driver/*.go | sha256sum)

if [[ ! -x $bin/csi-resizer || ! -x $bin/csi-driver || $(cat "$stamp" 2>/dev/null) != "$sources" ]]; then
  build() { go build -C interop/csi -gcflags=all='-N -l' -ldflags='-s -w' -o "$bin/$1" "$2"; }
  build csi-driver ./driver
  build csi-resizer github.com/kubernetes-csi/external-resizer/v2/cmd/csi-resizer
  echo "$sources" >"$stamp"
fi

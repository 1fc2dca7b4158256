# A real API server, controller manager, scheduler and etcd, and Helm, from conda-forge.
prefix=$VOLGUARD_TEST_TOOLS/kubernetes

for program in kube-apiserver kube-controller-manager kube-scheduler etcd helm; do
  if [[ ! -x $prefix/bin/$program ]]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      'kubernetes-server=1.34' etcd kubernetes-helm
    break
  fi
done

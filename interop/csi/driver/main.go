// A CSI driver on the specification's own Go bindings, which keeps only the sizes of its volumes.
// It shows that volguard's protocol description agrees with the official one.
//
// Its flags, capabilities and codes follow csi-driver-host-path, so that the same tests run on either.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var (
	endpoint     = flag.String("endpoint", "", "unix://PATH to listen on")
	name         = flag.String("drivername", "", "the driver's name")
	noController = flag.Bool("disable-controller-expansion", false, "offer no ControllerExpandVolume")
	noNode       = flag.Bool("disable-node-expansion", false, "offer no NodeExpandVolume")
	maxSize      = flag.Int64("max-volume-size", 1<<40, "the largest volume, in bytes")
	_            = flag.String("nodeid", "", "unused")
	_            = flag.String("statedir", "", "unused")
)

type driver struct {
	csi.UnimplementedIdentityServer
	csi.UnimplementedControllerServer
	csi.UnimplementedNodeServer
	mutex sync.Mutex
	sizes map[string]int64
}

func (d *driver) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: *name, VendorVersion: "1"}, nil
}

func (d *driver) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}

func (d *driver) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	service := &csi.PluginCapability_Service{Type: csi.PluginCapability_Service_CONTROLLER_SERVICE}
	capability := &csi.PluginCapability{Type: &csi.PluginCapability_Service_{Service: service}}
	return &csi.GetPluginCapabilitiesResponse{Capabilities: []*csi.PluginCapability{capability}}, nil
}

func (d *driver) ControllerGetCapabilities(context.Context, *csi.ControllerGetCapabilitiesRequest) (*csi.ControllerGetCapabilitiesResponse, error) {
	offered := []csi.ControllerServiceCapability_RPC_Type{csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME}
	if !*noController {
		offered = append(offered, csi.ControllerServiceCapability_RPC_EXPAND_VOLUME)
	}
	response := &csi.ControllerGetCapabilitiesResponse{}
	for _, call := range offered {
		rpc := &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: call}}
		response.Capabilities = append(response.Capabilities, &csi.ControllerServiceCapability{Type: rpc})
	}
	return response, nil
}

func (d *driver) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	offered := []csi.NodeServiceCapability_RPC_Type{csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME}
	if !*noNode {
		offered = append(offered, csi.NodeServiceCapability_RPC_EXPAND_VOLUME)
	}
	response := &csi.NodeGetCapabilitiesResponse{}
	for _, call := range offered {
		rpc := &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: call}}
		response.Capabilities = append(response.Capabilities, &csi.NodeServiceCapability{Type: rpc})
	}
	return response, nil
}

func (d *driver) CreateVolume(_ context.Context, request *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	id := fmt.Sprintf("volume-%d", len(d.sizes))
	d.sizes[id] = request.GetCapacityRange().GetRequiredBytes()
	return &csi.CreateVolumeResponse{Volume: &csi.Volume{VolumeId: id, CapacityBytes: d.sizes[id]}}, nil
}

func (d *driver) grow(id string, wanted *csi.CapacityRange) (int64, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	size, known := d.sizes[id]
	switch {
	case !known:
		return 0, status.Errorf(codes.NotFound, "volume %s does not exist", id)
	case wanted == nil:
		return 0, status.Error(codes.InvalidArgument, "the capacity range is missing")
	case wanted.GetRequiredBytes() > *maxSize:
		return 0, status.Errorf(codes.OutOfRange, "%d exceeds maximum allowed %d", wanted.GetRequiredBytes(), *maxSize)
	}
	d.sizes[id] = max(size, wanted.GetRequiredBytes())
	return d.sizes[id], nil
}

func (d *driver) ControllerExpandVolume(_ context.Context, request *csi.ControllerExpandVolumeRequest) (*csi.ControllerExpandVolumeResponse, error) {
	if *noController {
		return nil, status.Error(codes.Unimplemented, "controller expansion is off")
	}
	size, err := d.grow(request.GetVolumeId(), request.GetCapacityRange())
	return &csi.ControllerExpandVolumeResponse{CapacityBytes: size, NodeExpansionRequired: !*noNode}, err
}

func (d *driver) NodeExpandVolume(_ context.Context, request *csi.NodeExpandVolumeRequest) (*csi.NodeExpandVolumeResponse, error) {
	if *noNode {
		return nil, status.Error(codes.Unimplemented, "node expansion is off")
	}
	if _, err := os.Stat(request.GetVolumePath()); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	size, err := d.grow(request.GetVolumeId(), request.GetCapacityRange())
	return &csi.NodeExpandVolumeResponse{CapacityBytes: size}, err
}

func main() {
	flag.Parse()
	listener, err := net.Listen("unix", strings.TrimPrefix(*endpoint, "unix://"))
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	d := &driver{sizes: map[string]int64{}}
	csi.RegisterIdentityServer(server, d)
	csi.RegisterControllerServer(server, d)
	csi.RegisterNodeServer(server, d)
	log.Fatal(server.Serve(listener))
}

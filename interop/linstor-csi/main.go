// Makes one call to a CSI controller service: csi-call SOCKET METHOD REQUEST_JSON.
// It prints the reply as JSON, or the error on stderr with exit status 1.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: csi-call SOCKET METHOD REQUEST_JSON")
	}
	socket, name, body := os.Args[1], os.Args[2], os.Args[3]
	service := csi.File_csi_proto.Services().ByName("Controller")
	method := service.Methods().ByName(protoreflect.Name(name))
	if method == nil {
		log.Fatalf("the controller service has no method %q", name)
	}
	request, reply := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	check(protojson.Unmarshal([]byte(body), request))

	connection, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(err)
	path := fmt.Sprintf("/%s/%s", service.FullName(), name)
	check(connection.Invoke(context.Background(), path, request, reply, grpc.WaitForReady(true)))
	fmt.Println(protojson.Format(reply))
}

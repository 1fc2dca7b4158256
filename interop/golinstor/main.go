// Drives a LINSTOR controller through golinstor: golinstor-peer URL.
// Each line of stdin is a command as JSON, and gets one line of JSON in answer.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"time"

	linstor "github.com/LINBIT/golinstor"
	"github.com/LINBIT/golinstor/client"
	"github.com/LINBIT/golinstor/clonestatus"
	"github.com/LINBIT/golinstor/devicelayerkind"
)

type command struct {
	Action, Name, Snapshot, Target, Group, ExternalName, Passphrase string
	SizeKiB                                                         uint64
	Layers                                                          []devicelayerkind.DeviceLayerKind
	Set                                                             map[string]string
	Unset                                                           []string
}

type refusal struct {
	// Absent for a 404, whose body golinstor does not read.
	Code    int64  `json:"code,omitempty"`
	Message string `json:"message"`
}

type volume struct {
	SizesKiB []uint64          `json:"sizesKiB"`
	Props    map[string]string `json:"props"`
	Group    string            `json:"group"`
	Path     string            `json:"path"`
}

type peer struct {
	*client.Client
	ctx context.Context
}

func (p peer) define(name string, c command) error {
	definition := client.ResourceDefinition{Name: name, ResourceGroupName: c.Group, Props: c.Set}
	for _, layer := range c.Layers {
		definition.LayerData = append(definition.LayerData, client.ResourceDefinitionLayer{Type: layer})
	}
	return p.ResourceDefinitions.Create(p.ctx, client.ResourceDefinitionCreate{ResourceDefinition: definition})
}

func (p peer) create(c command) error {
	if err := p.define(c.Name, c); err != nil {
		return err
	}
	volume := client.VolumeDefinitionCreate{VolumeDefinition: client.VolumeDefinition{SizeKib: c.SizeKiB}}
	if err := p.ResourceDefinitions.CreateVolumeDefinition(p.ctx, c.Name, volume); err != nil {
		return err
	}
	return p.Resources.Autoplace(p.ctx, c.Name, client.AutoPlaceRequest{SelectFilter: client.AutoSelectFilter{PlaceCount: 1}})
}

func (p peer) clone(c command) error {
	_, err := p.ResourceDefinitions.Clone(p.ctx, c.Name, client.ResourceDefinitionCloneRequest{
		Name: c.Target, ExternalName: c.ExternalName, LayerList: c.Layers, ResourceGroup: c.Group, UseZfsClone: true,
		GenericPropsModify: client.GenericPropsModify{OverrideProps: c.Set, DeleteProps: c.Unset},
	})
	for err == nil {
		var reply client.ResourceDefinitionCloneStatus
		if reply, err = p.ResourceDefinitions.CloneStatus(p.ctx, c.Name, c.Target); err != nil {
			break
		}
		switch reply.Status {
		case clonestatus.Complete:
			return nil
		case clonestatus.Failed:
			return errors.New("the clone failed")
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}

func (p peer) restore(c command) error {
	if err := p.define(c.Target, c); err != nil {
		return err
	}
	request := client.SnapshotRestore{ToResource: c.Target}
	if err := p.Resources.RestoreVolumeDefinitionSnapshot(p.ctx, c.Name, c.Snapshot, request); err != nil {
		return err
	}
	return p.Resources.RestoreSnapshot(p.ctx, c.Name, c.Snapshot, request)
}

func (p peer) show(name string) (*volume, error) {
	definition, err := p.ResourceDefinitions.Get(p.ctx, name)
	if err != nil {
		return nil, err
	}
	volumes, err := p.ResourceDefinitions.GetVolumeDefinitions(p.ctx, name)
	if err != nil {
		return nil, err
	}
	replicas, err := p.Resources.GetResourceView(p.ctx, &client.ListOpts{Resource: []string{name}})
	if err != nil {
		return nil, err
	}
	if len(replicas) != 1 {
		return nil, fmt.Errorf("%s has %d replicas", name, len(replicas))
	}
	shown := volume{Props: definition.Props, Group: definition.ResourceGroupName, Path: replicas[0].Volumes[0].DevicePath}
	for _, each := range volumes {
		shown.SizesKiB = append(shown.SizesKiB, each.SizeKib)
	}
	return &shown, nil
}

func (p peer) perform(c command) (*volume, error) {
	switch c.Action {
	case "show":
		return p.show(c.Name)
	case "create":
		return nil, p.create(c)
	case "clone":
		return nil, p.clone(c)
	case "restore":
		return nil, p.restore(c)
	case "createGroup":
		return nil, p.ResourceGroups.Create(p.ctx, client.ResourceGroup{Name: c.Name})
	case "createPassphrase":
		return nil, p.Encryption.Create(p.ctx, client.Passphrase{NewPassphrase: c.Passphrase})
	case "enterPassphrase":
		return nil, p.Encryption.Enter(p.ctx, c.Passphrase)
	case "snapshot":
		return nil, p.Resources.CreateSnapshot(p.ctx, client.Snapshot{ResourceName: c.Name, Name: c.Snapshot})
	case "resize":
		return nil, p.ResourceDefinitions.ModifyVolumeDefinition(p.ctx, c.Name, 0, client.VolumeDefinitionModify{SizeKib: c.SizeKiB})
	case "deleteSnapshot":
		return nil, p.Resources.DeleteSnapshot(p.ctx, c.Name, c.Snapshot)
	case "delete":
		return nil, p.ResourceDefinitions.Delete(p.ctx, c.Name)
	}
	return nil, fmt.Errorf("unknown action %q", c.Action)
}

// Any other error means that golinstor could not read the reply, and ends the program.
func refusalOf(err error) *refusal {
	var replies client.ApiCallError
	switch {
	case err == nil:
		return nil
	case errors.Is(err, client.NotFoundError):
		return &refusal{Message: err.Error()}
	case errors.As(err, &replies):
		return &refusal{Code: replies[0].RetCode & linstor.MaskBitsCode, Message: replies[0].Message}
	}
	log.Fatal(err)
	return nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: golinstor-peer URL")
	}
	controller, err := url.Parse(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	connection, err := client.NewClient(client.BaseURL(controller), client.Log(log.New(io.Discard, "", 0)))
	if err != nil {
		log.Fatal(err)
	}
	commands, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for commands.More() {
		var next command
		if err := commands.Decode(&next); err != nil {
			log.Fatal(err)
		}
		shown, err := peer{connection, context.Background()}.perform(next)
		if err := answers.Encode(map[string]any{"volume": shown, "refusal": refusalOf(err)}); err != nil {
			log.Fatal(err)
		}
	}
}

"""Drives a LINSTOR controller through python-linstor: peer.py URL.

Each line of stdin is a command as JSON, and gets one line of JSON in answer.
"""

import json
import sys
import time

import linstor
from linstor import sharedconsts


class Refused(Exception):
    """The controller said no. Any other exception means that the reply could not be read."""


def checked(replies):
    for reply in replies:
        if isinstance(reply, linstor.ApiCallResponse) and reply.is_error():
            raise Refused({"code": reply.ret_code & sharedconsts.MASK_BITS_CODE, "message": reply.message})
    return replies


def define(api, name, command):
    checked(api.resource_dfn_create(name, layer_list=command.get("layers"), resource_group=command.get("group")))
    if "set" in command:
        checked(api.resource_dfn_modify(name, command["set"]))


def create(api, command):
    define(api, command["name"], command)
    checked(api.volume_dfn_create(command["name"], command["sizeKiB"]))
    checked(api.resource_auto_place(command["name"], 1))


def clone(api, command):
    source, target = command["name"], command["target"]
    started = api.resource_dfn_clone(
        source,
        target,
        clone_external_name=command.get("externalName"),
        use_zfs_clone=True,
        layer_list=command.get("layers"),
        resource_group=command.get("group"),
        property_dict=command.get("set"),
        delete_props=command.get("unset"),
    )
    checked(started.messages)
    while (status := api.resource_dfn_clone_status(source, target).status) == sharedconsts.CloneStatus.CLONING:
        time.sleep(0.05)
    if status != sharedconsts.CloneStatus.COMPLETE:
        raise RuntimeError(f"the clone ended as {status}")


def restore(api, command):
    route = (command["name"], command["snapshot"], command["target"])
    define(api, command["target"], command)
    checked(api.snapshot_volume_definition_restore(*route))
    checked(api.snapshot_resource_restore([], *route))


def show(api, name):
    definitions = api.resource_dfn_list_raise(filter_by_resource_definitions=[name]).resource_definitions
    if not definitions:
        raise Refused({"message": "404 Not Found"})
    [definition] = definitions
    [replica] = api.resource_list_raise(filter_by_resources=[name]).resources
    return {
        "sizesKiB": [volume.size for volume in definition.volume_definitions],
        "props": definition.properties,
        "group": definition.resource_group_name,
        "path": replica.volumes[0].device_path,
    }


WRITES = {
    "create": create,
    "clone": clone,
    "restore": restore,
    "createGroup": lambda api, c: checked(api.resource_group_create(c["name"])),
    "createPassphrase": lambda api, c: checked(api.crypt_create_passphrase(c["passphrase"])),
    "enterPassphrase": lambda api, c: checked(api.crypt_enter_passphrase(c["passphrase"])),
    "snapshot": lambda api, c: checked(api.snapshot_create([], c["name"], c["snapshot"])),
    "resize": lambda api, c: checked(api.volume_dfn_modify(c["name"], 0, size=c["sizeKiB"])),
    "deleteSnapshot": lambda api, c: checked(api.snapshot_delete(c["name"], c["snapshot"])),
    "delete": lambda api, c: checked(api.resource_dfn_delete(c["name"])),
}


def answer(api, command):
    try:
        if command["action"] == "show":
            return {"volume": show(api, command["name"]), "refusal": None}
        WRITES[command["action"]](api, command)
        return {"volume": None, "refusal": None}
    except Refused as refused:
        return {"volume": None, "refusal": refused.args[0]}


with linstor.Linstor(sys.argv[1], keep_alive=True) as controller:
    for line in sys.stdin:
        print(json.dumps(answer(controller, json.loads(line))), flush=True)

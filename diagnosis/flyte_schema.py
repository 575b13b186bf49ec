"""The protobuf messages of Flyte's error document. Flyte 2 has the same, without timestamp and worker."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

__all__ = ["DecodeError", "ErrorDocument"]

_Field = descriptor_pb2.FieldDescriptorProto

# Fields in the order of their numbers. Text is declared as bytes, so that one bad character spoils nothing else.
_MESSAGES: dict[str, dict[str, Any]] = {
    "Timestamp": {"seconds": _Field.TYPE_INT64, "nanos": _Field.TYPE_INT32},
    "ContainerError": {
        "code": _Field.TYPE_BYTES,
        "message": _Field.TYPE_BYTES,
        "kind": _Field.TYPE_INT32,
        "origin": _Field.TYPE_INT32,
        "timestamp": "Timestamp",
        "worker": _Field.TYPE_BYTES,
    },
    "ErrorDocument": {"error": "ContainerError"},
}


def _build() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="flyte_error.proto", package="firstfault", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (field_name, kind) in enumerate(fields.items(), 1):
            field = message.field.add(name=field_name, number=number, label=_Field.LABEL_OPTIONAL)
            if kind in _MESSAGES:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".firstfault.{kind}"
            else:
                field.type = kind
    pool = descriptor_pool.DescriptorPool()  # our own, so that flyteidl can be loaded beside it
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("firstfault.ErrorDocument"))


ErrorDocument = _build()

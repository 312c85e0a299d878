package onnx

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields that are written, from onnx.proto.
const (
	modelIRVersion, modelProducerName, modelGraph, modelOpsetImport, modelMetadataProps = 1, 2, 7, 8, 14
	graphNode, graphName, graphInitializer, graphInput, graphOutput                     = 1, 2, 5, 11, 12
	nodeInput, nodeOutput, nodeName, nodeOpType, nodeAttribute                          = 1, 2, 3, 4, 5
	attributeName, attributeI, attributeS, attributeG, attributeType                    = 1, 3, 4, 6, 20
	tensorDims, tensorDataType, tensorStringData, tensorName, tensorRawData             = 1, 2, 6, 8, 9
	infoName, infoType, infoDocString                                                   = 1, 2, 3
	typeTensorType, typeElemType, typeShape                                             = 1, 1, 2
	shapeDim, dimValue, dimParam                                                        = 1, 1, 2
	entryKey, entryValue                                                                = 1, 2
	opsetVersion                                                                        = 2
)

// The values of AttributeProto.AttributeType.
const intAttribute, stringAttribute, graphAttribute = 2, 3, 5

// The values of TensorProto.DataType.
const int64Type, stringType, boolType, doubleType = 7, 8, 9, 11

// message is an encoded protocol buffer.
type message []byte

func (m message) int(field protowire.Number, n int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(n))
}

// open starts a field whose content, of the given size, comes next.
func (m message) open(field protowire.Number, size int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.BytesType), uint64(size))
}

func (m message) bytes[T ~string | ~[]byte](field protowire.Number, content T) message {
	return append(m.open(field, len(content)), content...)
}

func appendDouble(b []byte, x float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
}

func appendInt64(b []byte, n int) []byte { return binary.LittleEndian.AppendUint64(b, uint64(n)) }

// A dimension is a TensorShapeProto.Dimension.
type dimension message

func fixed(size int) dimension    { return dimension(message{}.int(dimValue, size)) }
func named(name string) dimension { return dimension(message{}.bytes(dimParam, name)) }

// describe returns a ValueInfoProto.
func describe(v value, doc string, dataType int, dimensions ...dimension) message {
	var shape message
	for _, d := range dimensions {
		shape = shape.bytes(shapeDim, d)
	}
	tensor := message{}.int(typeElemType, dataType).bytes(typeShape, shape)
	return message{}.bytes(infoName, v).bytes(infoType, message{}.bytes(typeTensorType, tensor)).bytes(infoDocString, doc)
}

// An attribute is an AttributeProto.
type attribute message

func with(name string, n int) attribute {
	return attribute(message{}.bytes(attributeName, name).int(attributeType, intAttribute).int(attributeI, n))
}

func withText(name, text string) attribute {
	return attribute(message{}.bytes(attributeName, name).int(attributeType, stringAttribute).bytes(attributeS, text))
}

func withGraph(name string, graph message) attribute {
	return attribute(message{}.bytes(attributeName, name).int(attributeType, graphAttribute).bytes(attributeG, graph))
}

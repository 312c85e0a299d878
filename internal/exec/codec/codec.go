// Package codec turns values into bytes that can leave the process, and names those bytes by their content.
//
// The encoding is deterministic CBOR: equal values give equal bytes, and numbers keep every digit.
package codec

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// Hash is the SHA-256 of some bytes.
type Hash [sha256.Size]byte

// Sum returns the hash of content.
func Sum(content []byte) Hash { return sha256.Sum256(content) }

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText returns the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText is the inverse of MarshalText.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("a hash can't have %d digits", len(text))
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// Raw is a value that stays encoded inside another.
type Raw = cbor.RawMessage

var encoding = sync.OnceValues(cbor.EncOptions{Sort: cbor.SortCoreDeterministic, ShortestFloat: cbor.ShortestFloat16}.EncMode)

// The decoder takes memory only for elements that are really there, so their number needs no limit of its own.
var decoding = sync.OnceValues(cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode)

// Encode returns the bytes of v's exported fields.
func Encode(v any) ([]byte, error) {
	mode, err := encoding()
	if err != nil {
		return nil, err
	}
	return mode.Marshal(v)
}

// Decode is the inverse of Encode.
func Decode[T any](content []byte) (v T, err error) {
	mode, err := decoding()
	if err == nil {
		err = mode.Unmarshal(content, &v)
	}
	return v, err
}

// Sink stores content under its hash, which it returns.
type Sink func(ctx context.Context, content []byte) (Hash, error)

// Discard is the Sink that only hashes.
func Discard(ctx context.Context, content []byte) (Hash, error) {
	return Sum(content), context.Cause(ctx)
}

// Put encodes and stores a value.
func (s Sink) Put(ctx context.Context, v any) (Hash, error) {
	content, err := Encode(v)
	if err != nil {
		return Hash{}, err
	}
	return s(ctx, content)
}

// StoreOnce returns a function that calls store the first time, and from then on returns the same result.
func StoreOnce[T any](store func(context.Context, Sink) (T, error)) func(context.Context, Sink) (T, error) {
	var (
		once   sync.Once
		result T
		err    error
	)
	return func(ctx context.Context, sink Sink) (T, error) {
		once.Do(func() { result, err = store(ctx, sink) })
		return result, err
	}
}

// Key returns one hash for several values.
func Key(values ...any) (Hash, error) { return Sink(Discard).Put(context.Background(), values) }

// Source returns the content that has a hash, and never other content.
type Source func(ctx context.Context, h Hash) ([]byte, error)

// Get returns a value that was given to [Sink.Put].
func (s Source) Get[T any](ctx context.Context, h Hash) (v T, err error) {
	content, err := s(ctx, h)
	if err != nil {
		return v, err
	}
	return Decode[T](content)
}

// AppendChecksum appends a checksum to content that is not named by its hash. It also covers the name.
func AppendChecksum(name string, content []byte) []byte {
	sum := sha256.New()
	sum.Write([]byte(name))
	sum.Write(content)
	return sum.Sum(slices.Clip(content))
}

// ErrCorrupt is returned for content that doesn't match its hash or checksum.
var ErrCorrupt = errors.New("checksum mismatch")

// VerifyChecksum is the inverse of [AppendChecksum].
func VerifyChecksum(name string, checksummed []byte) ([]byte, error) {
	content := checksummed[:max(0, len(checksummed)-sha256.Size)]
	if !bytes.Equal(AppendChecksum(name, content), checksummed) {
		return nil, ErrCorrupt
	}
	return content, nil
}

// Variant is a value of an interface type, with the name of its own type.
type Variant struct {
	Type  string
	Value Raw
}

// Pack returns the Variant of v, or of what it points to.
func Pack(v any) (Variant, error) {
	content, err := Encode(v)
	return Variant{reflect.Indirect(reflect.ValueOf(v)).Type().String(), content}, err
}

// Unpack returns the value, which must have the type of one of the choices.
func (v Variant) Unpack[I any](choices ...I) (value I, err error) {
	mode, err := decoding()
	if err != nil {
		return value, err
	}
	for _, choice := range choices {
		if t := reflect.TypeOf(choice); t.String() == v.Type {
			pointer := reflect.New(t)
			err := mode.Unmarshal(v.Value, pointer.Interface())
			return pointer.Elem().Interface().(I), err
		}
	}
	return value, fmt.Errorf("the type %q is not known here", v.Type)
}

package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/ClickHouse/ch-go/proto"
	driver "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// column is a named column of an insert, which is made when its turn comes.
type column struct {
	name string
	fill func(driver.Interface) error
}

// columnOf takes one value of any type from each row.
func columnOf[Row, Value any](name string, rows []Row, value func(*Row) Value) column {
	return column{name, func(to driver.Interface) error {
		_, err := to.Append(project(rows, value))
		return err
	}}
}

// cell is a column of a one-row insert.
func cell[Value any](name string, value Value) column {
	return columnOf(name, []Value{value}, func(v *Value) Value { return *v })
}

// arrayCell is a column of a one-row insert that holds one value from each element.
func arrayCell[Element, Value any](name string, elements []Element, value func(*Element) Value) column {
	return cell(name, project(elements, value))
}

func project[Row, Value any](rows []Row, value func(*Row) Value) []Value {
	values := make([]Value, len(rows))
	for i := range rows {
		values[i] = value(&rows[i])
	}
	return values
}

// numbers is columnOf for the busy tables. Value must be the type that ClickHouse stores:
// int8 for an Enum8, uint32 for a DateTime and int64 for a DateTime64.
func numbers[Row any, Value bool | int8 | uint8 | uint16 | uint32 | int64 | uint64 | float64](name string, rows []Row, value func(*Row) Value) column {
	return encodedColumn(name, len(rows), func(_ driver.Interface, e *encoder) {
		values := make([]Value, min(len(rows), 512))
		for some := range slices.Chunk(rows, max(1, len(values))) {
			for i := range some {
				values[i] = value(&some[i])
			}
			e.Buf, _ = binary.Append(e.Buf, binary.LittleEndian, values[:len(some)]) // It takes all of Value's types.
		}
	})
}

// texts is columnOf for the busy tables' String and LowCardinality(String) columns.
func texts[Row any](name string, rows []Row, value func(*Row) string) column {
	return encodedColumn(name, len(rows), func(to driver.Interface, e *encoder) {
		if _, hasDictionary := to.(*driver.LowCardinality); !hasDictionary {
			for i := range rows {
				e.PutString(value(&rows[i]))
			}
			return
		}
		var last string
		var key uint32
		for i := range rows {
			if text := value(&rows[i]); i == 0 || text != last {
				last, key = text, e.keyOf(text)
			}
			e.keys = append(e.keys, key)
		}
		e.putDictionary()
	})
}

// encodedColumn hands the library a column in the Native format, as if a server had sent it. That is its only
// way to take a whole column: Append goes a value at a time, which costs several times the rest of the worker.
func encodedColumn(name string, rows int, encode func(driver.Interface, *encoder)) column {
	return column{name, func(to driver.Interface) error {
		e := encoders.Get().(*encoder)
		e.Reset()
		encode(to, e)
		return e.handOver(to, rows, e.Buf)
	}}
}

// nativeColumn is encodedColumn for a column that is in the Native format already, in one or more runs of bytes.
func nativeColumn(name string, rows int, runs ...[]byte) column {
	return column{name, func(to driver.Interface) error { return encoders.Get().(*encoder).handOver(to, rows, runs...) }}
}

// handOver gives the encoder back to the pool, unless an error has left some of the column unread in it.
func (e *encoder) handOver(to driver.Interface, rows int, runs ...[]byte) error {
	e.source = slices.Clone(runs)
	err := to.Decode(e.reader, rows)
	if _, end := e.reader.Byte(); err != nil || !errors.Is(end, io.EOF) {
		return errors.Join(fmt.Errorf("the table has it as %s, which this ibscope does not expect", to.Type()), err)
	}
	encoders.Put(e)
	return nil
}

type encoder struct {
	proto.Buffer
	source net.Buffers
	reader *proto.Reader

	dictionary proto.Buffer
	known      map[string]uint32
	keys       []uint32
}

var encoders = sync.Pool{New: func() any {
	e := &encoder{known: map[string]uint32{}}
	e.reader = proto.NewReader(&e.source)
	return e
}}

func (e *encoder) keyOf(text string) uint32 {
	key, found := e.known[text]
	if !found {
		key = uint32(len(e.known))
		e.known[text] = key
		e.dictionary.PutString(text)
	}
	return key
}

// putDictionary writes the texts and keys that were gathered, and forgets them.
func (e *encoder) putDictionary() {
	// The block brings its own dictionary. The low byte gives the keys' width, as a power of two.
	const ownDictionary = 1<<9 | 1<<10
	power := 0
	for len(e.known) >= 1<<(8<<power) {
		power++
	}
	e.PutUInt64(ownDictionary | uint64(power))
	e.PutUInt64(uint64(len(e.known)))
	e.PutRaw(e.dictionary.Buf)
	e.PutUInt64(uint64(len(e.keys)))
	for _, key := range e.keys {
		e.Buf = binary.LittleEndian.AppendUint32(e.Buf, key)[:len(e.Buf)+1<<power]
	}
	clear(e.known)
	e.dictionary.Reset()
	e.keys = e.keys[:0]
}

package schema

import (
	"slices"

	"google.golang.org/protobuf/proto"
)

// PeerRow is one part of a host's report on a port.
type PeerRow struct {
	Fabric, GUID string
	// Host is the snapshot's name for the host, or else its own.
	Host   string
	TimeMs int64
	*PeerSample
	// Neighbours has an element for each connection: the snapshot's port with its PeerPortGuid, or the zero value.
	Neighbours []HostPort
}

// HostPort is a port of a host's adapter.
type HostPort struct {
	Host, GUID string
	Number     uint8
}

// Split returns a whole report in parts of at most so many bytes each. The report's other fields must leave room for a connection.
func (s *PeerSample) Split(mostBytes int) (parts []*PeerSample) {
	const roomForParts = 4
	heading := proto.CloneOf(s)
	heading.Listed, heading.Addresses, heading.Owners, heading.Connections = uint32(len(s.Connections)), nil, nil, nil
	part := proto.CloneOf(heading)
	part.Addresses = s.Addresses
	for _, connection := range s.Connections {
		owners := len(part.Owners)
		part.add(s.Owners[connection.Owner], connection)
		if part.SizeVT()+roomForParts > mostBytes {
			part.Owners, part.Connections = part.Owners[:owners], part.Connections[:len(part.Connections)-1]
			parts, part = append(parts, part), proto.CloneOf(heading)
			part.Part = uint32(len(parts))
			part.add(s.Owners[connection.Owner], connection)
		}
	}
	parts = append(parts, part)
	for _, part := range parts {
		part.Parts = uint32(len(parts))
	}
	return parts
}

func (s *PeerSample) add(owner *ConnectionOwner, connection *PeerConnection) {
	index := slices.Index(s.Owners, owner)
	if index < 0 {
		index, s.Owners = len(s.Owners), append(s.Owners, owner)
	}
	connection = proto.CloneOf(connection)
	connection.Owner = uint32(index)
	s.Connections = append(s.Connections, connection)
}

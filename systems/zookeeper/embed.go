package zookeeper

import _ "embed" // for File

// File is the bundled system file.
//
//go:embed system.yaml
var File []byte

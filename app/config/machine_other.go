//go:build !linux

package config

// totalMemory is unknown here, which counts as a laptop's.
func totalMemory() uint64 { return 0 }

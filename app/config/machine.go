package config

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

const (
	standardModel = "qwen3:4b-instruct"
	smallModel    = "qwen2.5:1.5b"
	// An 8 GB machine reports somewhat less than that.
	standardModelMemory = 7 << 30
)

// machine is what the first run takes into account.
type machine struct {
	os, arch   string
	memory     uint64 // 0 when unknown
	dotProduct bool   // the ARM instruction that a Pi 5 has and a Pi 4 lacks
}

func thisMachine() machine {
	return machine{os: runtime.GOOS, arch: runtime.GOARCH, memory: totalMemory(), dotProduct: cpu.ARM64.HasASIMDDP}
}

// FittingModel names the model to pull on this machine.
func FittingModel() string { return thisMachine().model() }

func (m machine) model() string {
	slow := m.isBoard() && !m.dotProduct
	small := m.memory > 0 && m.memory < standardModelMemory
	if slow || small {
		return smallModel
	}
	return standardModel
}

// isBoard reports whether this is likely a Raspberry Pi or its kin.
func (m machine) isBoard() bool {
	return m.os == "linux" && (m.arch == "arm" || m.arch == "arm64")
}

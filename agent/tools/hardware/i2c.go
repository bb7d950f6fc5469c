package hardware

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/host/v3/sysfs"

	"picoclaw-lite/agent"
)

// I2CSettings is the [tools.i2c] table.
type I2CSettings struct {
	Enabled bool                 `toml:"enabled"`
	Devices map[string]I2CDevice `toml:"devices"`
}

// I2CDevice is one [tools.i2c.devices.NAME] table.
type I2CDevice struct {
	Bus     int `toml:"bus"`
	Address int `toml:"address"`
	// Registers allows a read to send a register number first. A chip without registers,
	// such as a relay board's port expander, would take that byte as a command.
	Registers bool `toml:"registers"`
	Writable  bool `toml:"writable"`
}

// Validate names the first setting that cannot work.
func (s I2CSettings) Validate() error {
	return validate("tools.i2c", "bus and address", s.Enabled, s.Devices)
}

func (d I2CDevice) validate() error {
	if d.Bus < 0 {
		return errors.New("bus must be the N of /dev/i2c-N")
	}
	if d.Address < 0x08 || d.Address > 0x77 {
		return errors.New("address must be 0x08 to 0x77")
	}
	return nil
}

func (d I2CDevice) describe() string {
	return fmt.Sprintf("bus %d, address %d (%#02x), %s", d.Bus, d.Address, d.Address, accessLabel(d.Writable))
}

// I2C returns the i2c tool, which works only on Linux.
func I2C(s I2CSettings) agent.Tool {
	open := func(bus int) (i2c.BusCloser, error) { return sysfs.NewI2C(bus) }
	return i2cTool{s.Devices, open}.tool()
}

type i2cTool struct {
	devices map[string]I2CDevice
	open    func(bus int) (i2c.BusCloser, error)
}

type i2cArgs struct {
	Action   string `json:"action"`
	Bus      string `json:"bus"`
	Address  int    `json:"address"`
	Register *int   `json:"register"`
	Data     []int  `json:"data"`
	Length   *int   `json:"length"`
	Confirm  bool   `json:"confirm"`
}

func (t i2cTool) tool() agent.Tool {
	return agent.Tool{
		Name:        "i2c",
		Description: "Use these I2C devices:\n" + t.list(),
		Params: []agent.Param{
			{Name: "action", Type: agent.String, Required: true, Enum: []string{"detect", "scan", "read", "write"}},
			{Name: "bus", Type: agent.String},
			{Name: "address", Type: agent.Integer},
			{Name: "register", Type: agent.Integer},
			{Name: "data", Type: agent.Array, Items: agent.Integer, Description: "Bytes to write"},
			{Name: "length", Type: agent.Integer, Description: "Bytes to read, at most 256"},
			{Name: "confirm", Type: agent.Boolean, Description: "Must be true to write"},
		},
		SideEffects: true, // even a read can empty a chip's queue
		Run:         agent.Typed(t.run),
	}
}

func (t i2cTool) list() string { return describeEach(t.devices, I2CDevice.describe) }

func (t i2cTool) run(_ context.Context, args i2cArgs, _ int) (string, error) {
	switch args.Action {
	case "detect":
		return t.list(), nil
	case "scan":
		return describeEach(t.devices, t.probe), nil
	}
	device, register, err := t.target(args)
	if err != nil {
		return "", err
	}
	if args.Action == "write" {
		return t.write(device, register, args)
	}
	return t.read(device, register, args)
}

func (t i2cTool) probe(device I2CDevice) string {
	if err := t.exchange(device, nil, make([]byte, 1)); err != nil {
		return err.Error()
	}
	return device.describe() + ", answers"
}

func (t i2cTool) read(device I2CDevice, register []byte, args i2cArgs) (string, error) {
	if register != nil && !device.Registers && !device.Writable {
		return "", errors.New("naming a register sends a byte to this device: " +
			"read without one, or have the operator set registers = true for it")
	}
	received, err := toReceive(args.Length)
	if err != nil {
		return "", err
	}
	if err := t.exchange(device, register, received); err != nil {
		return "", err
	}
	return showBytes(received), nil
}

func (t i2cTool) write(device I2CDevice, register []byte, args i2cArgs) (string, error) {
	data, err := toSend(args.Data, device.Writable, args.Confirm)
	if err != nil {
		return "", err
	}
	if err := t.exchange(device, append(register, data...), nil); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes.", len(data)), nil
}

// target finds the listed device that args mean, and the bytes that select the register, if any.
func (t i2cTool) target(args i2cArgs) (device I2CDevice, register []byte, err error) {
	var matches []I2CDevice
	for _, listed := range t.devices {
		if listed.Address == args.Address && (args.Bus == "" || args.Bus == strconv.Itoa(listed.Bus)) {
			matches = append(matches, listed)
		}
	}
	if len(matches) != 1 {
		return device, nil, fmt.Errorf("bus and address must name exactly one of these devices:\n%s", t.list())
	}
	if args.Register == nil {
		return matches[0], nil, nil
	}
	if *args.Register < 0 || *args.Register > 0xff {
		return device, nil, errors.New("register must be 0 to 255")
	}
	return matches[0], []byte{byte(*args.Register)}, nil
}

func (t i2cTool) exchange(device I2CDevice, send, receive []byte) error {
	bus, err := t.open(device.Bus)
	if err != nil {
		return fmt.Errorf("cannot open /dev/i2c-%d; "+
			"I2C must be switched on and the gateway's user in the i2c group: %w", device.Bus, err)
	}
	if err := errors.Join(bus.Tx(uint16(device.Address), send, receive), bus.Close()); err != nil {
		return fmt.Errorf("no answer from address %#02x on bus %d: %w", device.Address, device.Bus, err)
	}
	return nil
}

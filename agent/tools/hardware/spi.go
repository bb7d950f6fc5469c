package hardware

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"
	"periph.io/x/host/v3/sysfs"

	"picoclaw-lite/agent"
)

// Clock rates, in hertz.
const (
	minSpeed     = 100
	defaultSpeed = 1_000_000
	maxSpeed     = 125_000_000
)

// SPISettings is the [tools.spi] table.
type SPISettings struct {
	Enabled bool                 `toml:"enabled"`
	Devices map[string]SPIDevice `toml:"devices"`
}

// SPIDevice is one [tools.spi.devices.NAME] table, for /dev/spidev{Bus}.{ChipSelect}.
type SPIDevice struct {
	Bus        int `toml:"bus"`
	ChipSelect int `toml:"chip_select"`
	// Speed is the usual and the highest clock rate in hertz. Zero means 1 MHz.
	Speed    int  `toml:"speed"`
	Mode     int  `toml:"mode"`
	Writable bool `toml:"writable"`
}

// Validate names the first setting that cannot work.
func (s SPISettings) Validate() error {
	return validate("tools.spi", "bus and chip_select", s.Enabled, s.Devices)
}

func (d SPIDevice) validate() error {
	if d.Bus < 0 || d.ChipSelect < 0 {
		return errors.New("bus and chip_select must be the X and Y of /dev/spidevX.Y")
	}
	return checkClock(d.speed(), maxSpeed, d.Mode)
}

func checkClock(speed, limit, mode int) error {
	if speed < minSpeed || speed > limit {
		return fmt.Errorf("speed must be %d to %d hertz", minSpeed, limit)
	}
	if mode < 0 || mode > 3 {
		return errors.New("mode must be 0 to 3")
	}
	return nil
}

func (d SPIDevice) speed() int { return cmp.Or(d.Speed, defaultSpeed) }

func (d SPIDevice) id() string { return fmt.Sprintf("%d.%d", d.Bus, d.ChipSelect) }

func (d SPIDevice) describe() string { return "device " + d.id() + ", " + accessLabel(d.Writable) }

// SPI returns the spi tool, which works only on Linux.
func SPI(s SPISettings) agent.Tool {
	open := func(bus, chipSelect int) (spi.PortCloser, error) { return sysfs.NewSPI(bus, chipSelect) }
	return spiTool{s.Devices, open}.tool()
}

type spiTool struct {
	devices map[string]SPIDevice
	open    func(bus, chipSelect int) (spi.PortCloser, error)
}

type spiArgs struct {
	Action  string `json:"action"`
	Device  string `json:"device"`
	Speed   *int   `json:"speed"`
	Mode    *int   `json:"mode"`
	Bits    *int   `json:"bits"`
	Data    []int  `json:"data"`
	Length  *int   `json:"length"`
	Confirm bool   `json:"confirm"`
}

func (t spiTool) tool() agent.Tool {
	return agent.Tool{
		Name:        "spi",
		Description: "Use these SPI devices:\n" + t.list(),
		Params: []agent.Param{
			{Name: "action", Type: agent.String, Required: true, Enum: []string{"list", "transfer", "read"}},
			{Name: "device", Type: agent.String},
			{Name: "speed", Type: agent.Integer, Description: "Hertz"},
			{Name: "mode", Type: agent.Integer},
			{Name: "bits", Type: agent.Integer},
			{Name: "data", Type: agent.Array, Items: agent.Integer, Description: "Bytes to transfer"},
			{Name: "length", Type: agent.Integer, Description: "Bytes to read, at most 256"},
			{Name: "confirm", Type: agent.Boolean, Description: "Must be true to transfer"},
		},
		SideEffects: true, // even a read clocks the chip
		Run:         agent.Typed(t.run),
	}
}

func (t spiTool) list() string { return describeEach(t.devices, SPIDevice.describe) }

func (t spiTool) run(_ context.Context, args spiArgs, _ int) (string, error) {
	if args.Action == "list" {
		return t.list(), nil
	}
	device, err := t.find(args.Device)
	if err != nil {
		return "", err
	}
	send, err := args.outgoing(device)
	if err != nil {
		return "", err
	}
	received, err := t.exchange(device, args, send)
	if err != nil {
		return "", err
	}
	return showBytes(received), nil
}

func (t spiTool) find(name string) (SPIDevice, error) {
	if device, ok := t.devices[name]; ok {
		return device, nil
	}
	var matches []SPIDevice
	for _, device := range t.devices {
		if device.id() == name {
			matches = append(matches, device)
		}
	}
	if len(matches) != 1 {
		return SPIDevice{}, fmt.Errorf("device must name exactly one of these:\n%s", t.list())
	}
	return matches[0], nil
}

// outgoing returns the bytes to clock out. SPI cannot listen without sending, so a read sends zeros.
func (args spiArgs) outgoing(device SPIDevice) ([]byte, error) {
	if args.Action == "read" {
		return toReceive(args.Length)
	}
	return toSend(args.Data, device.Writable, args.Confirm)
}

func (t spiTool) exchange(device SPIDevice, args spiArgs, send []byte) (received []byte, err error) {
	speed, mode, bits := valueOr(args.Speed, device.speed()), valueOr(args.Mode, device.Mode), valueOr(args.Bits, 8)
	if err := checkClock(speed, device.speed(), mode); err != nil {
		return nil, err
	}
	if bits < 1 || bits > 32 {
		return nil, errors.New("bits must be 1 to 32")
	}
	port, err := t.open(device.Bus, device.ChipSelect)
	if err != nil {
		return nil, fmt.Errorf("cannot open /dev/spidev%s; "+
			"SPI must be switched on and the gateway's user in the spi group: %w", device.id(), err)
	}
	defer func() { err = errors.Join(err, port.Close()) }()
	conn, err := port.Connect(physic.Frequency(speed)*physic.Hertz, spi.Mode(mode), bits)
	if err != nil {
		return nil, err
	}
	received = make([]byte, len(send))
	return received, conn.Tx(send, received)
}

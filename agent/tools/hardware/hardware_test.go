package hardware

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/matryer/is"
	"periph.io/x/conn/v3/conntest"
	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/i2c/i2ctest"
	"periph.io/x/conn/v3/spi"
	"periph.io/x/conn/v3/spi/spitest"

	"picoclaw-lite/agent"
)

func i2cDevices() map[string]I2CDevice {
	return map[string]I2CDevice{
		"weather": {Bus: 1, Address: 0x76, Registers: true},
		"relays":  {Bus: 1, Address: 0x20},
		"display": {Bus: 0, Address: 0x3c, Writable: true},
	}
}

func spiDevices() map[string]SPIDevice {
	return map[string]SPIDevice{"thermometer": {}, "adc": {ChipSelect: 1, Writable: true}}
}

func use(t *testing.T, tool agent.Tool, arguments string) (string, error) {
	return tool.Run(t.Context(), agent.Use{Arguments: json.RawMessage(arguments), Budget: 4000})
}

func TestI2CPutsExactlyTheRequestedBytesOnTheRightBus(t *testing.T) {
	for _, c := range []struct {
		arguments string
		bus       int
		traffic   i2ctest.IO
		want      string
	}{
		{`{"action":"read","bus":"1","address":118,"register":0,"length":2}`, 1, i2ctest.IO{Addr: 0x76, W: []byte{0}, R: []byte{0x60, 1}}, "hex: 60 01\ndecimal: [96 1]"},
		{`{"action":"read","address":32}`, 1, i2ctest.IO{Addr: 0x20, R: []byte{0xff}}, "hex: ff\ndecimal: [255]"},
		{`{"action":"write","address":60,"register":64,"data":[1,255],"confirm":true}`, 0, i2ctest.IO{Addr: 0x3c, W: []byte{64, 1, 255}}, "Wrote 2 bytes."},
	} {
		is := is.New(t)
		got, err := use(t, i2cTool{i2cDevices(), func(bus int) (i2c.BusCloser, error) {
			is.Equal(bus, c.bus)
			return &i2ctest.Playback{Ops: []i2ctest.IO{c.traffic}}, nil
		}}.tool(), c.arguments)
		is.NoErr(err)
		is.Equal(got, c.want)
	}
}

func TestI2CScanProbesOnlyListedDevices(t *testing.T) {
	is := is.New(t)
	probes := 0
	got, err := use(t, i2cTool{i2cDevices(), func(bus int) (i2c.BusCloser, error) {
		if probes++; bus == 0 {
			return nil, fs.ErrPermission
		}
		return &i2ctest.Playback{Ops: []i2ctest.IO{{Addr: 0x76, R: []byte{0}}}, DontPanic: true}, nil
	}}.tool(), `{"action":"scan"}`)
	is.NoErr(err)
	is.Equal(probes, 3)
	is.True(strings.Contains(got, "display: cannot open /dev/i2c-0"))
	is.True(strings.Contains(got, "relays: no answer from address 0x20"))
	is.True(strings.Contains(got, "weather: bus 1, address 118 (0x76), read-only, answers"))
}

func TestSPIReadsWithZerosAndTransfersData(t *testing.T) {
	for _, c := range []struct {
		arguments  string
		chipSelect int
		sent       []byte
	}{
		{`{"action":"read","device":"0.0","length":2}`, 0, []byte{0, 0}},
		{`{"action":"transfer","device":"adc","data":[1,128],"confirm":true}`, 1, []byte{1, 128}},
	} {
		is := is.New(t)
		got, err := use(t, spiTool{spiDevices(), func(_, chipSelect int) (spi.PortCloser, error) {
			is.Equal(chipSelect, c.chipSelect)
			return &spitest.Playback{Playback: conntest.Playback{Ops: []conntest.IO{{W: c.sent, R: []byte{2, 16}}}}}, nil
		}}.tool(), c.arguments)
		is.NoErr(err)
		is.Equal(got, "hex: 02 10\ndecimal: [2 16]")
	}
}

func TestRefusedRequestsNeverOpenADevice(t *testing.T) {
	overI2C := i2cTool{i2cDevices(), func(int) (i2c.BusCloser, error) { panic("opened") }}.tool()
	overSPI := spiTool{spiDevices(), func(int, int) (spi.PortCloser, error) { panic("opened") }}.tool()
	for _, c := range []struct {
		tool            agent.Tool
		arguments, want string
	}{
		{overI2C, `{"action":"read","address":80}`, "one of these devices"},
		{overI2C, `{"action":"read","bus":"0","address":118}`, "one of these devices"},
		{overI2C, `{"action":"read","address":32,"register":0}`, "registers = true"},
		{overI2C, `{"action":"read","address":118,"register":256}`, "register must be"},
		{overI2C, `{"action":"read","address":118,"length":257}`, "length must be"},
		{overI2C, `{"action":"write","address":118,"data":[1],"confirm":true}`, "read-only"},
		{overI2C, `{"action":"write","address":60,"data":[1]}`, "confirm"},
		{overI2C, `{"action":"write","address":60,"data":[256],"confirm":true}`, "0 to 255"},
		{overI2C, `{"action":"write","address":60,"confirm":true}`, "data must hold"},
		{overSPI, `{"action":"read","device":"1.0"}`, "one of these"},
		{overSPI, `{"action":"read","device":"0.0","length":-1}`, "length must be"},
		{overSPI, `{"action":"read","device":"0.0","speed":1000001}`, "speed must be"},
		{overSPI, `{"action":"read","device":"0.0","mode":4}`, "mode must be"},
		{overSPI, `{"action":"read","device":"0.0","bits":0}`, "bits must be"},
		{overSPI, `{"action":"transfer","device":"0.0","data":[1],"confirm":true}`, "read-only"},
		{overSPI, `{"action":"transfer","device":"0.1","data":[1]}`, "confirm"},
	} {
		if _, err := use(t, c.tool, c.arguments); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.arguments, err, c.want)
		}
	}
}

func TestSettingsThatCannotWorkAreNamed(t *testing.T) {
	is := is.New(t)
	is.NoErr(I2CSettings{true, i2cDevices()}.Validate())
	is.NoErr(SPISettings{true, spiDevices()}.Validate())
	for want, err := range map[string]error{
		"tools.i2c is enabled without":   I2CSettings{Enabled: true}.Validate(),
		"tools.spi is enabled without":   SPISettings{Enabled: true}.Validate(),
		"tools.i2c.devices.all: address": I2CSettings{Devices: map[string]I2CDevice{"all": {Bus: 1}}}.Validate(),
		"tools.spi.devices.adc: mode":    SPISettings{Devices: map[string]SPIDevice{"adc": {Mode: 4}}}.Validate(),
	} {
		is.True(err != nil && strings.HasPrefix(err.Error(), want))
	}
}

package delivery

import (
	"regexp"
)

const (
	discordLimit   = 2000
	suppressEmbeds = 1 << 2
)

// discordMessage is the body of https://discord.com/developers/docs/resources/webhook#execute-webhook.
type discordMessage struct {
	Content         string `json:"content"`
	Flags           int    `json:"flags"`
	AllowedMentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
}

func renderDiscord(n notice) (Message, error) {
	// Each character of Markdown gets a backslash, except inside a link, which that would break.
	markup := regexp.MustCompile("https?://[^\\s\\pZ\\\\*`|\\[<>]+|[\\\\*_~`|\\[<>#]")
	escape := func(text string) string {
		return markup.ReplaceAllStringFunc(text, func(match string) string {
			if len(match) > 1 {
				return match
			}
			return `\` + match
		})
	}
	content := n.fit(discordLimit, utf16Length, func(text string) string {
		return "**" + escape(n.Webhook.Name) + "**\n" + escape(text)
	})
	message, err := JSONMessage(discordMessage{Content: content, Flags: suppressEmbeds})
	message.Header.Set("User-Agent", "DiscordBot (picoclaw-lite, 1)")
	message.Query = "wait=true" // or a message that Discord does not save gets no error
	return message, err
}

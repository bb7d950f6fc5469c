package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"picoclaw-lite/agent/internal/download"
)

const registryTimeout = 2 * time.Minute

var errNoRegistry = errors.New("no skill registry is configured: set tools.skills.registry_url")

// Registry is a server that speaks ClawHub's API.
type Registry struct {
	URL    string
	Token  string // optional
	Client *http.Client
}

// Listing is a skill that a registry offers.
type Listing struct {
	Slug    string `json:"slug"`
	Version string `json:"version"`
	Summary string `json:"summary"`
}

// String is the listing's line for the model.
func (l Listing) String() string { return line(l.Slug+" ("+l.Version+")", l.Summary) }

// Search returns at most limit skills, best first, without those that the registry suspects.
func (r Registry) Search(ctx context.Context, query string, limit int) ([]Listing, error) {
	if r.URL == "" {
		return nil, errNoRegistry
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	var reply struct{ Results []Listing }
	address := r.address("search", url.Values{"q": {query}, "limit": {strconv.Itoa(limit)}, "nonSuspiciousOnly": {"true"}})
	if err := download.JSON(ctx, r.Client, address, r.header(), &reply); err != nil {
		return nil, fmt.Errorf("cannot search the skill registry: %w", err)
	}
	found := []Listing{}
	for _, result := range reply.Results {
		if checkName(result.Slug) == nil && len(found) < limit {
			found = append(found, Listing{Slug: result.Slug, Version: oneLine(result.Version), Summary: oneLine(result.Summary)})
		}
	}
	return found, nil
}

// Install is the package's Install for a skill of the registry. An empty version means the latest.
// A skill that the registry has flagged is refused, even with force.
func (r Registry) Install(ctx context.Context, dir, slug, version string, force bool) (Skill, error) {
	if r.URL == "" {
		return Skill{}, errNoRegistry
	}
	if err := checkName(slug); err != nil {
		return Skill{}, err
	}
	archive, err := r.download(ctx, slug, version)
	if err != nil {
		return Skill{}, fmt.Errorf("cannot get %q from the skill registry: %w", slug, err)
	}
	unpack := func(to *unpacker) error { return to.addArchive(archive) }
	return install(dir, force, unpack, func(Skill) string { return slug })
}

func (r Registry) download(ctx context.Context, slug, version string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	var about struct {
		LatestVersion struct{ Version string }
		Moderation    struct{ IsSuspicious, IsMalwareBlocked bool }
	}
	if err := download.JSON(ctx, r.Client, r.address("skills/"+url.PathEscape(slug), nil), r.header(), &about); err != nil {
		return nil, err
	}
	if about.Moderation.IsSuspicious || about.Moderation.IsMalwareBlocked {
		return nil, errors.New("it is flagged as suspicious or malicious")
	}
	if version == "latest" {
		version = ""
	}
	query := url.Values{"slug": {slug}}
	if version = cmp.Or(version, about.LatestVersion.Version); version != "" {
		query.Set("version", version)
	}
	reply, err := download.Get(ctx, r.Client, r.address("download", query), r.header(), maxSkillBytes)
	if reply.Cut {
		return nil, errTooLarge
	}
	return reply.Body, err
}

func (r Registry) address(path string, query url.Values) string {
	return strings.TrimSuffix(strings.TrimRight(r.URL, "/")+"/api/v1/"+path+"?"+query.Encode(), "?")
}

func (r Registry) header() http.Header {
	if r.Token == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + r.Token}}
}

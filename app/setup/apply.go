package setup

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"picoclaw-lite/store"
)

// Options say how far Apply goes.
type Options struct {
	DryRun bool // only report
	Prune  bool // also remove what the file does not name
}

// Report has a line for each table that changes, and for each thing that is then amiss.
type Report struct {
	Changes, Warnings []string
}

// edit takes one record from its stored table to the file's.
type edit struct {
	table
	old       table
	sources   map[string]string // the variable or the file of each setting that names one
	newSecret store.Secret      // made for a new webhook that was given none
}

func (e edit) isNew() bool     { return e.old.id == "" }
func (e edit) isRemoval() bool { return e.values == nil }

// Apply brings the records to the state of the file, all or nothing. The database must be unlocked.
func (f *File) Apply(r Records, options Options) (report Report, err error) {
	edits, err := f.match(r, options.Prune)
	if err != nil {
		return Report{}, err
	}
	// Only the store knows the form in which it keeps a value, so a trial shows which edits change anything.
	var needed []edit
	err = r.DB.Transaction(false, func(db *store.Store) error {
		trial := Records{db, r.Tenant, r.Tools}
		if err := f.save(trial, edits); err != nil {
			return err
		}
		needed, report, err = trial.compare(edits, options.DryRun)
		return err
	})
	if err != nil || options.DryRun {
		return report, err
	}
	return report, r.DB.Transaction(true, func(db *store.Store) error {
		return f.save(Records{db, r.Tenant, r.Tools}, needed)
	})
}

// match gives each of the file's edits its stored table. With prune it adds the removal of the other stored tables.
func (f *File) match(r Records, prune bool) (edits []edit, err error) {
	stored, err := r.tables()
	if err != nil {
		return nil, err
	}
	for _, e := range f.edits {
		if slices.ContainsFunc(edits, func(earlier edit) bool { return earlier.is(e.table) }) {
			return nil, f.errorAt(fmt.Errorf("another table has the name %q too: rename one", e.name), e.section, e.name)
		}
		if e.old, err = e.find(stored); err != nil {
			return nil, f.errorAt(err, e.section, e.name)
		}
		if at := slices.IndexFunc(edits, func(earlier edit) bool { return earlier.old.id == e.old.id }); at >= 0 && !e.isNew() {
			err := fmt.Errorf("%s stands for %q too: apply one of the two tables first",
				edits[at].title(), e.old.values.Text("name"))
			return nil, f.errorAt(err, e.section, e.name)
		}
		if err := e.fillIn(); err != nil {
			return nil, f.blame(e.table, err)
		}
		if err := r.DB.CheckCallback(e.values); err != nil { // which a transaction leaves out
			return nil, f.blame(e.table, err)
		}
		edits = append(edits, e)
	}
	for _, t := range stored[1:] { // the first agent is always kept
		if prune && !slices.ContainsFunc(edits, func(e edit) bool { return e.old.id == t.id }) {
			// Removals go first, so that no table can name what is about to go.
			edits = slices.Insert(edits, 0, edit{table: table{section: t.section, name: t.name}, old: t})
		}
	}
	return edits, nil
}

// fillIn keeps the stored secret where the file gives none, and the stored value where a variable or a file is empty.
func (e *edit) fillIn() error {
	isEmpty := func(key string) bool { return string(e.values[key]) == `""` }
	if isEmpty("secret") && e.isNew() {
		e.newSecret = store.NewSecret()
		e.values.Set("secret", e.newSecret)
	} else if isEmpty("secret") {
		e.values["secret"] = e.old.values["secret"]
	}
	url := e.values.Text("callback_url")
	moved := url != "" && store.Origin(url) != store.Origin(e.old.values.Text("callback_url"))
	for _, s := range keysOf(e.section) {
		if !isEmpty(s.Name) || e.sources[s.Name] == "" {
			continue
		}
		if !e.old.values.Has(s.Name) || s.Kind == Headers && moved { // headers never follow to another host
			return fmt.Errorf("%s needs a value: put it in %s", s.Name, e.sources[s.Name])
		}
		e.values[s.Name] = e.old.values[s.Name]
	}
	return nil
}

func (f *File) save(r Records, edits []edit) error {
	for _, e := range edits {
		if err := r.save(e); err != nil {
			return f.blame(e.table, err)
		}
	}
	return nil
}

// compare returns those of the saved edits that have changed a record, and reports on them.
func (r Records) compare(edits []edit, dryRun bool) (needed []edit, report Report, err error) {
	stored, err := r.tables()
	if err != nil {
		return nil, report, err
	}
	for _, e := range edits {
		saved, _ := e.find(stored) // match has refused what is ambiguous
		keys := changedKeys(e.section, e.old, saved)
		if len(keys) == 0 {
			continue
		}
		warnings, err := r.warnings(saved)
		if err != nil {
			return nil, report, err
		}
		needed = append(needed, e)
		report.Changes = append(report.Changes, e.describe(keys, dryRun))
		report.Warnings = append(report.Warnings, warnings...)
	}
	return needed, report, nil
}

func changedKeys(section string, before, after table) (keys []string) {
	for _, s := range keysOf(section) {
		if !bytes.Equal(before.values[s.Name], after.values[s.Name]) {
			keys = append(keys, s.Name)
		}
	}
	if before.revoked && len(keys) == 0 {
		return []string{"webhook"} // a new one of the same name
	}
	return keys
}

func (e edit) describe(keys []string, dryRun bool) string {
	switch {
	case e.isRemoval():
		return "remove " + e.title()
	case e.newSecret != "" && !dryRun:
		return "create " + e.title() + " with the secret " + string(e.newSecret)
	case e.isNew():
		return "create " + e.title()
	}
	return "update " + e.title() + ": " + strings.Join(keys, ", ")
}

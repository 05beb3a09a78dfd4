package webui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

func (v *visit) profiles() error { return showAll(v, api.KindProfile, "Profiles") }

type profileView struct {
	Name      string
	Revisions []api.Revision // the latest first
	From, To  uint64         // From is 0 if there is none to compare with
	Diff      []diffLine
	Text      string // of To
}

type diffLine struct{ Class, Text string }

func (v *visit) profile() (err error) {
	view := profileView{Name: v.r.PathValue("name")}
	if view.Revisions, err = v.daemon.Revisions(v.ctx, view.Name); err != nil {
		return err
	}
	slices.Reverse(view.Revisions)
	if view.To, err = strconv.ParseUint(v.r.FormValue("to"), 10, 64); err != nil || view.To == 0 {
		view.To = view.Revisions[0].Revision
	}
	if view.From, err = strconv.ParseUint(v.r.FormValue("from"), 10, 64); err != nil {
		if at := slices.IndexFunc(view.Revisions, func(r api.Revision) bool { return r.Revision < view.To }); at >= 0 {
			view.From = view.Revisions[at].Revision
		}
	}
	profile, err := v.daemon.Revision(v.ctx, view.Name, view.To)
	if err != nil {
		return err
	}
	text, err := yamldoc.Marshal(profile)
	if err != nil {
		return err
	}
	if view.Name, view.Text = profile.Name, string(text); view.From != 0 {
		diff, err := v.daemon.Diff(v.ctx, view.Name, view.From, view.To)
		if err != nil {
			return err
		}
		view.Diff = diffLines(diff)
	}
	show(v, "profile", page[profileView]{Title: view.Name, Section: "profiles", Data: view})
	return nil
}

var diffClasses = map[byte]string{'+': "added", '-': "removed", '@': "hunk"}

// diffLines leaves out the two lines that name the revisions.
func diffLines(diff string) (lines []diffLine) {
	for line := range strings.Lines(diff) {
		lines = append(lines, diffLine{diffClasses[line[0]], line})
	}
	return lines[min(len(lines), 2):]
}

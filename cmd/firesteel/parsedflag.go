package main

import (
	"encoding"
	"strings"
)

// parsedFlag is a flag with a parser of ours, whose errors are fit to be shown.
type parsedFlag struct {
	add    func(string) error
	isList bool
	given  []string
}

func oneOf[T any](target *T, parse func(string) (T, error)) *parsedFlag {
	return &parsedFlag{add: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
}

// manyOf is repeatable, and takes values with commas between them.
func manyOf[T any](target *[]T, parse func(string) (T, error)) *parsedFlag {
	return &parsedFlag{isList: true, add: func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			value, err := parse(item)
			if err != nil {
				return err
			}
			*target = append(*target, value)
		}
		return nil
	}}
}

func parseText[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](text string) (value T, err error) {
	err = P(&value).UnmarshalText([]byte(text))
	return value, err
}

func (f *parsedFlag) Set(text string) error {
	f.given = append(f.given, text)
	return f.add(text)
}

func (f *parsedFlag) String() string { return strings.Join(f.given, ",") }

func (f *parsedFlag) Type() string { return "string" }

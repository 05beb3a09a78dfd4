package catalogue

// Handle carries a catalogue through an exported function, and keeps its fields and methods from becoming promised
// names. The zero value is the built-in one.
type Handle struct{ catalogue *Catalogue }

// HandleOf takes nil for the built-in catalogue.
func HandleOf(c *Catalogue) Handle { return Handle{c} }

// Behind is the reverse of HandleOf.
func Behind(h Handle) *Catalogue { return h.catalogue }

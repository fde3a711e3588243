// Package config reads and changes rota's settings.
//
// # Reading
//
// Call [Load] with [Options] that name the project. The [Config] that it returns is fully checked.
// Show its Warnings to the user, and then read its fields, or ask it for an [Agent]:
//
//	c, err := config.Load(config.Options{Root: root})
//	if err != nil {
//		return err
//	}
//	coder, err := c.Agent("coder=claude")
//
// [Config.Agent] takes what a user types after -a, [Config.Configured] takes a name from a file,
// and [Config.Default] needs neither. [Config.Settings] and [Config.Get] describe values for
// display: each [Setting] has its source, and its secrets are masked.
//
// A setting comes from the first of these that has it:
//
//  1. a ROTA_* variable
//  2. the project's .rota/config.yaml, once [Trust] has been called for its folder
//  3. the user's file, [UserFile]
//  4. the default
//
// # Changing
//
// [Init] writes a project's first file. [Set] changes one key and keeps the file's comments. A
// loaded Config does not follow such changes: call Load again.
//
// # Errors
//
// An error that the user can cure by changing a setting matches [ErrInvalid]. If the fault is in
// a file or a variable, the message starts with its name, and with the line where that is known.
package config

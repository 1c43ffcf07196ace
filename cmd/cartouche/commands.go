package main

import "github.com/urfave/cli/v2"

// The groups of commands in the help.
const (
	loading     = "Load and inspect"
	querying    = "Query"
	editing     = "Edit"
	managing    = "Manage"
	following   = "Queues and changes"
	replicating = "Replicate"
	itself      = "This program"
)

type commandEntry struct {
	name, group string
	make        func(*console) *cli.Command
}

// commandTable lists the commands. Most are made in a file of their name.
func commandTable() []commandEntry {
	return []commandEntry{
		{"demo", "", demoCommand},
		{"load", loading, loadCommand},
		{"check", loading, checkCommand},
		{"inspect", loading, inspectCommand},
		{"layers", loading, layersCommand},
		{"describe", loading, describeCommand},
		{"sqlldr", loading, sqlldrCommand},
		{"export", querying, exportCommand},
		{"join", querying, joinCommand},
		{"nearest", querying, nearestCommand},
		{"relate", querying, relateCommand},
		{"sql", querying, sqlCommand},
		{"window", querying, windowCommand},
		{"add", editing, addCommand},
		{"update", editing, updateCommand},
		{"delete", editing, deleteCommand},
		{"alter", managing, alterCommand},
		{"grant", managing, grantCommand},
		{"index", managing, indexCommand},
		{"drop", managing, dropCommand},
		{"link", managing, linkCommand},
		{"nls", managing, nlsCommand},
		{"serve", managing, serveCommand},
		{"token", managing, tokenCommand},
		{"verify", managing, verifyCommand},
		{"queue", following, queueCommand},
		{"changes", following, changesCommand},
		{"capture", following, captureCommand},
		{"fence", following, fenceCommand},
		{"checkout", replicating, checkoutCommand},
		{"compare", replicating, compareCommand},
		{"conflicts", replicating, conflictsCommand},
		{"errors", replicating, errorsCommand},
		{"replicate", replicating, replicateCommand},
		{"status", replicating, statusCommand},
		{"sync", replicating, syncCommand},
		{"completion", itself, completionCommand},
		{"complete", itself, completeCommand},
		{"manual", itself, manualCommand},
		{"version", itself, versionCommand},
	}
}

package main

import "github.com/urfave/cli/v2"

func queueCommand(c *console) *cli.Command {
	command := &cli.Command{
		Name: "queue", Usage: "send and receive messages through transactional queues",
		Description: examples("queue create jobs", `queue enqueue jobs '{"parcel": 41}'`, "queue dequeue jobs --wait 10s"),
	}
	for _, subcommand := range []func(*console) *cli.Command{
		createQueueCommand, alterQueueCommand, gateCommand("start"), gateCommand("stop"), dropQueueCommand,
		listQueuesCommand, queueStatsCommand, subscribeCommand, unsubscribeCommand, propagateCommand,
		enqueueCommand, dequeueCommand, workCommand, listenCommand, queueHistoryCommand, requeueCommand,
	} {
		command.Subcommands = append(command.Subcommands, subcommand(c))
	}
	return command
}

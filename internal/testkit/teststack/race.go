//go:build race

package teststack

const detectsRaces = true

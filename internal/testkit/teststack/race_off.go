//go:build !race

package teststack

const detectsRaces = false

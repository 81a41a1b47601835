#!/bin/sh
grep "$1" /tmp/shipped-sample/greeter/data/link.txt

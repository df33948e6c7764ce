#!/usr/bin/env bash
# Trains FetchReach in the trainer node, then serves it to the simulator node for 100 goals.
set -eo pipefail
source install/setup.bash
nodes=install/qrher_ros/lib/qrher_ros
run=runs/demo-$(date +%Y%m%d-%H%M%S)
export ROS_DOMAIN_ID=$((40 + $$ % 20))  # not the domain of anything else on this machine

$nodes/trainer --ros-args -p task:=FetchReach -p out:="$run" -p test_episodes:=0

$nodes/policy_server --ros-args -p model:="$run/policy.onnx" &
server=$!
trap 'kill $server; wait $server' EXIT
timeout --foreground 300 $nodes/simulator --ros-args \
    -p lockstep:=true -p episodes:=100 -p min_success:=0.98
echo "The whole demo took $SECONDS s."

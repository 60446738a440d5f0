from fieldside.robot.toolkit import ATTACKER, go_to, length, play_as

FORMATIONS = ["goalkeeper attacker sweeper", "sweeper attacker attacker"]


def sweeper(player, world, chassis, playbook):
    player.own_timer_ms = (player.own_timer_ms + player.step_ms) % 4000
    if length(player.ball_x_mm - player.x_mm, player.ball_y_mm - player.y_mm) < 300:
        play_as(ATTACKER, player, world, chassis, playbook)
    else:
        line_mm = -playbook.pitch.half_length_mm // 3 + player.own_timer_ms // 40
        go_to(player, line_mm, player.ball_y_mm, 0, chassis, playbook)

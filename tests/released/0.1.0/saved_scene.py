from fieldside.host.specs import Setup
from fieldside.sim.scenario import Place, Scene, no_goal_against, play_scenario, we_score


def test_open_goal():
    play_scenario(
        Scene(
            ball=Place(x_m=0.3, y_m=0.1, heading_rad=0),
            home=(Place(x_m=0.0, y_m=0.0, heading_rad=0),),
            away=(Place(x_m=-0.5, y_m=0.5, heading_rad=0),),
        ),
        pitch=Setup.model_validate({'pitch': {'name': 'vsss-3v3', 'robots_per_side': 3, 'length_m': 1.5, 'width_m': 1.3, 'goal_width_m': 0.4, 'goal_depth_m': 0.1, 'area_width_m': 0.7, 'area_depth_m': 0.15, 'corner_m': 0.07, 'rules': 'vsss'}, 'ball': {'diameter_m': 0.0427, 'mass_kg': 0.046, 'slowing_m_s2': 0.2}, 'robot': {'shape': 'square', 'size_m': 0.075, 'mass_kg': 0.2, 'track_m': 0.065, 'top_speed_m_s': 1.2, 'motor_lag_s': 0.05, 'slew_m_s2': 6.0, 'grip': 0.8, 'dead_band': 0.08, 'left_trim': 1.0, 'right_trim': 1.0, 'left_reversed': False, 'right_reversed': False, 'full_speed': False, 'kick_m_s': 0.0}, 'link': {'latency_ms': 50, 'loss': 0.02, 'frame_rate_hz': 40.0, 'position_noise_m': 0.0015, 'heading_noise_rad': 0.02, 'missed_detections': 0.03}, 'robots': {}}),
        team='champion',
        gains={'turn_ms': 80},
        opponents='idle',
        within_s=8,
        always=[no_goal_against],
        eventually=[we_score],
    )

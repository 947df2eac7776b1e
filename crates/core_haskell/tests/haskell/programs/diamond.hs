class Base a where base :: a -> Int
class Base a => West a where west :: a -> Int
class Base a => East a where east :: a -> Int
class (West a, East a) => Both a where both :: a -> Int

instance Base () where base _ = 1
instance West () where west u = base u + 10
instance East () where east u = base u + 100
instance Both () where both u = west u + east u

viaBoth :: Both a => a -> Int
viaBoth x = base x + both x

-- >>> viaBoth ()
-- 113 :: Int
-- >>> \x -> base x + west x + east x
-- :: (East a, West a) => a -> Int
-- >>> \x -> base x + west x + both x
-- :: Both a => a -> Int

class Collect r where
  collect :: Int -> r

class Whole a where
  whole :: a -> Int

instance Whole Int where whole = id
instance Collect Int where collect = id

instance (Whole a, Collect r) => Collect (a -> r) where
  collect total x = collect (total + whole x)

-- >>> collect 1 2 3 4 :: Int
-- 10 :: Int
-- >>> collect 0
-- :: Collect a => a
-- >>> \x -> collect 0 x 1
-- :: (Whole a, Collect b) => a -> b
